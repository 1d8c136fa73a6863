"""What kind of object a DICOM file holds, and whose it is."""

import re
from collections.abc import Collection
from datetime import date
from typing import BinaryIO

from pydicom import Dataset
from pydicom.uid import UID

from grade_cli.inputs.dicom.file import DicomFile, parse, tags, text
from grade_cli.inputs.pictures.file_access import damaged
from grade_cli.inputs.pictures.records import Header

KIND_TAGS = tags("SOPClassUID", "Modality", "Rows")
_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
_IDS = ("PatientID", "StudyInstanceUID", "AccessionNumber")
_HEADER_TAGS = tags(*_IDS, "InstitutionName", "Manufacturer", "ManufacturerModelName", *_DATES)
_SECONDARY_CAPTURES = ("", "OT", "SC")

_DIRECTORY = "1.2.840.10008.1.3.10"
_STORAGE = "1.2.840.10008.5.1.4.1.1"
# By how the SOP class starts.
_NOT_IMAGES = {
    _DIRECTORY: "DICOM directories",
    f"{_STORAGE}.88.": "DICOM reports",
    f"{_STORAGE}.104.": "DICOM reports",  # PDF and other documents
    f"{_STORAGE}.11.": "DICOM presentation states",
    f"{_STORAGE}.9.": "DICOM waveforms",
}


def read_dicom_header(file: BinaryIO) -> Header:
    elements = parse(file, _HEADER_TAGS, last_tag=max(_HEADER_TAGS) + 1).elements
    if not file.read(1) and not elements:
        raise damaged("its header is missing")
    maker, model = text(elements, "Manufacturer"), text(elements, "ManufacturerModelName")
    return Header(
        patient=text(elements, "PatientID"),
        study=text(elements, "StudyInstanceUID"),
        date=_study_date(elements),
        site=text(elements, "InstitutionName"),
        scanner=f"{maker} {model}".strip(),
        accession=text(elements, "AccessionNumber"),
    )


def _study_date(elements: Dataset) -> str:
    for keyword in _DATES:
        try:
            # Older scanners write 1997.04.24.
            return date.fromisoformat(text(elements, keyword).replace(".", "")).isoformat()
        except ValueError:
            continue
    return ""


def classify_dicom(file: BinaryIO, modalities: Collection[str]) -> str:
    return dicom_kind(parse(file, KIND_TAGS, last_tag=max(KIND_TAGS) + 1), modalities)


def dicom_kind(dicom: DicomFile, modalities: Collection[str]) -> str:
    """Returns "image" for what is, or was before some damage, an image of these modalities."""
    sop_class = UID(text(dicom.elements, "SOPClassUID") or text(dicom.meta, "MediaStorageSOPClassUID"))
    for start, noun in _NOT_IMAGES.items():
        if sop_class.startswith(start):
            return noun
    if "Rows" not in dicom.elements:
        # Either it never held an image, or it was cut short. Only a standard class says which.
        if sop_class.type == "SOP Class":
            held_one = "Image" in sop_class.name or "US Volume" in sop_class.name
        else:
            held_one = dicom.last_tag_seen <= max(KIND_TAGS)
        return "image" if held_one else "DICOM files without an image"
    modality = text(dicom.elements, "Modality").upper()
    if modality in modalities or modality in _SECONDARY_CAPTURES:
        return "image"
    # In a damaged file the element may hold anything, a name included.
    return f"{modality} images" if re.fullmatch(r"[A-Z]{2,8}", modality) else "images of unknown modality"
