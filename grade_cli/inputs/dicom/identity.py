"""What a structured report copies from its image: enough to be filed in the same study, and no more."""

import warnings
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM, validate_value

from grade_cli.errors import RowError
from grade_cli.inputs.dicom.file import parse, tags, text
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import file_kind

_UIDS = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID")
_NAMES = ("PatientName", "ReferringPhysicianName")
_IDS = ("PatientID", "AccessionNumber", "StudyID")
_FORMATTED = ("PatientBirthDate", "PatientSex", "StudyDate", "StudyTime")
_TEXTS = ("IssuerOfPatientID", "StudyDescription", "PatientIdentityRemoved", "DeidentificationMethod")
_METHOD_CODES = "DeidentificationMethodCodeSequence"
_CODE_VALUES = ("CodeValue", "LongCodeValue", "URNCodeValue")
_CODE = (*_CODE_VALUES, "CodingSchemeDesignator", "CodingSchemeVersion", "CodeMeaning")
OPTIONAL = (*_TEXTS, _METHOD_CODES)
_TAGS = tags(*_UIDS, *_NAMES, *_IDS, *_FORMATTED, *OPTIONAL)


def read_source(path: Path) -> Dataset:
    """Attributes that the image lacks are empty. Raises RowError if nothing can refer to it."""
    with reading(path) as file:
        if file_kind(file) != "DICOM":
            raise RowError("it is not DICOM, so it belongs to no study")
        dicom = parse(file, _TAGS, last_tag=max(_TAGS) + 1)
    found, source = dicom.elements, Dataset()
    # Identifiers are copied even if malformed, or an archive could not match them. Warnings would quote them.
    with warnings.catch_warnings(action="ignore"):
        for keyword in _UIDS:
            in_meta = text(dicom.meta, f"MediaStorage{keyword}") if keyword.startswith("SOP") else ""
            if not (uid := text(found, keyword) or in_meta):
                raise RowError(f"it has no {keyword} to refer to; export it again with its UIDs")
            setattr(source, keyword, uid)
        for keyword in _NAMES:
            setattr(source, keyword, str(found.get(keyword) or ""))
        for keyword in (*_IDS, *(each for each in _TEXTS if text(found, each))):
            setattr(source, keyword, text(found, keyword))
        for keyword in _FORMATTED:
            setattr(source, keyword, _well_formed(keyword, text(found, keyword)))
        if codes := _method_codes(found):
            setattr(source, _METHOD_CODES, codes)
    if (
        not codes
        and "DeidentificationMethod" not in source
        and text(source, "PatientIdentityRemoved") != "NO"
    ):
        source.pop("PatientIdentityRemoved", None)  # it may not stand without a method
    return source


def _method_codes(found: Dataset) -> list[Dataset]:
    """Only the codes themselves, since an item may hold anything else."""
    codes = []
    with suppress(Exception):  # pydicom converts values on first use, and fails in many ways
        for item in found.get(_METHOD_CODES) or ():
            code = Dataset()
            for keyword in _CODE:
                if value := text(item, keyword):
                    setattr(code, keyword, value)
            if any(keyword in code for keyword in _CODE_VALUES):
                codes.append(code)
    return codes


def _well_formed(keyword: str, value: str) -> str:
    """Older scanners write 1997.04.24 and 14:04:38. What cannot be mended is left empty."""
    kind = dictionary_VR(keyword)
    if kind == "CS":
        return value.upper() if value.upper() in ("M", "F", "O") else ""
    value = value.replace("." if kind == "DA" else ":", "")
    try:
        validate_value(kind, value, config.RAISE)
        (DA if kind == "DA" else TM)(value)
    except ValueError:
        return ""
    return value
