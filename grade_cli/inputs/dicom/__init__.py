"""DICOM files: their headers, geometry and frames."""
