"""A phantom as a scanner would export it: an Ultrasound Image Storage file."""

from io import BytesIO

from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian, UltrasoundImageStorage

from grade_cli.phantoms.cohort import PhantomView, derived_uid
from grade_cli.phantoms.placenta import Phantom
from grade_cli.phantoms.scanners import SCANNERS


def dicom_bytes(view: PhantomView, phantom: Phantom, *, patient_name: str = "SYNTHETIC^PHANTOM") -> bytes:
    """The whole file. It reads no clock and draws no random UID, so it is the same each time."""
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SpecificCharacterSet = "ISO_IR 192"
    file.SOPClassUID = UltrasoundImageStorage
    file.SOPInstanceUID = UID(derived_uid(f"image {view.study} {view.number}"))

    file.PatientName = patient_name
    file.PatientID = view.patient
    file.PatientBirthDate = ""
    file.PatientSex = "F"

    file.StudyInstanceUID = view.study
    file.StudyDate = file.ContentDate = f"{view.date:%Y%m%d}"
    file.StudyTime = file.ContentTime = "120000"
    file.StudyID = "1"
    file.StudyDescription = "Synthetic placenta phantom"
    file.AccessionNumber = file.ReferringPhysicianName = ""

    file.Modality = "US"
    file.SeriesInstanceUID = derived_uid(f"series {view.study}")
    file.SeriesNumber = 1
    file.BodyPartExamined = "UTERUS"
    file.InstitutionName = view.site
    file.Manufacturer = "grade-cli"
    file.ManufacturerModelName = SCANNERS[view.site].model

    file.InstanceNumber = view.number
    file.ImageType = ["ORIGINAL", "PRIMARY", "OBSTETRICAL", "0001"]  # 0001: two-dimensional imaging
    file.ImageComments = "SYNTHETIC: simulated by grade-cli; shows no patient"
    file.PatientOrientation = ""
    file.BurnedInAnnotation = "YES"
    file.LossyImageCompression = "00"
    file.SequenceOfUltrasoundRegions = [_region(phantom)]
    file.set_pixel_data(phantom.image, "MONOCHROME2", 8, generate_instance_uid=False)

    written = BytesIO()
    file.save_as(written, enforce_file_format=True)
    return written.getvalue()


def _region(phantom: Phantom) -> Dataset:
    region = Dataset()
    region.RegionSpatialFormat = 1  # two-dimensional
    region.RegionDataType = 1  # tissue
    region.RegionFlags = 2  # the scaling is protected
    region.RegionLocationMinX0 = phantom.region.left
    region.RegionLocationMinY0 = phantom.region.top
    region.RegionLocationMaxX1 = phantom.region.right - 1  # DICOM's bounds are inclusive
    region.RegionLocationMaxY1 = phantom.region.bottom - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3  # centimetres
    region.PhysicalDeltaX = region.PhysicalDeltaY = phantom.pixel_mm / 10
    return region
