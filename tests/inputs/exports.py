"""Small exports and workbooks for the tests of tables and of `scan`."""

import openpyxl
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid

PATIENT_NAME = "Doe^Jane"


def export(path, patient="P1", date="20240315", site="North", study=None, accession=""):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = UltrasoundImageStorage, generate_uid(entropy_srcs=[ascii(path)])
    file.PatientName, file.PatientID = PATIENT_NAME, patient
    file.StudyInstanceUID = study or generate_uid(entropy_srcs=[patient, date, site])
    file.StudyDate, file.InstitutionName, file.Modality = date, site, "US"
    file.AccessionNumber = accession
    file.Manufacturer, file.ManufacturerModelName = "Acme", "Echo 9"
    file.Rows = file.Columns = 256
    file.SamplesPerPixel, file.PhotometricInterpretation = 1, "MONOCHROME2"
    file.BitsAllocated, file.BitsStored, file.HighBit, file.PixelRepresentation = 8, 8, 7, 0
    file.PixelData = bytes(256 * 256)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def workbook(path, merged=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(path)
    return path
