"""Mapping of site names, as GDC, ICD-O, OncoTree, PCAWG and TCGA write them, to tissues."""

import pytest

from sigweave.errors import InputError
from sigweave.exposures.tissues import TISSUES, normalise_tissue

SITE_NAMES = {  # by expected tissue, separated by semicolons
    "biliary": "Gall bladder; Gallbladder; Intrahepatic bile duct; Biliary-AdenoCA; CHOL",
    "bladder": "Bladder neck; Urinary bladder; Bladder/Urinary Tract; Bladder-TCC; BLCA",
    "blood": "Bone marrow; BoneMarrow; Acute Myeloid Leukemia; Myeloid-MPN; AML; LAML",
    "bone": "Bone, NOS; Bones, joints and articular cartilage of limbs; Bone-Osteosarc",
    "brain": "CNS/Brain; Diffuse Glioma; CNS-GBM; GBM; LGG",
    "breast": "Invasive Breast Carcinoma; Breast Sarcoma; Breast-AdenoCA::SP1; BRCA; TCGA-BRCA",
    "cervix": "Uterine cervix; Cervix uteri; Cervical Adenocarcinoma; Cervix-SCC; CESC",
    "colorectum": "Hepatic flexure of colon; Colon and Rectum; ColoRect-AdenoCA; COAD; READ",
    "head": "Soft palate; Base of tongue; head and neck; Head & Neck; HEAD_NECK; Head-SCC; HNSC",
    "kidney": "Papillary Renal Cell Carcinoma; Kidney AML; Kidney-RCC; KICH; KIRC; KIRP",
    "liver": "Hepatocellular Carcinoma; Undifferentiated Embryonal Sarcoma of the Liver; LIHC",
    "lung": "Lung adenocarcinoma; Bronchus and lung; Non-Small Cell Lung Cancer; LUAD; LUSC",
    "lymphoid": "Lymph nodes of head, face and neck; Hodgkin lymphoma; Lymph-CLL; DLBC",
    "oesophagus": "Cervical esophagus; Lower third of esophagus; Eso-AdenoCA; ESCA",
    "ovary": "Ovary/Fallopian Tube; Ovary, BRCA mutant; Ovary-AdenoCA; OV",
    "pancreas": "Head of pancreas; Head of the pancreas; Pancreatic head; Panc-Endocrine; PAAD",
    "prostate": "Prostate gland; Prost-AdenoCA; PRAD",
    "skin": "Melanoma; Cutaneous Melanoma; Skin of scalp and neck; Skin-Melanoma; SKCM",
    "soft_tissue": "Soft tissue; Other soft tissues of head; Sarcoma; SoftTissue-Leiomyo; SARC",
    "stomach": "Fundus of stomach; Gastric antrum; Stomach-AdenoCA; STAD",
    "thyroid": "Thyroid gland; Thy-AdenoCA; THCA",
    "uterus": "Uterine sarcoma; Corpus uteri; Endometrial Stromal Sarcoma; Uterus-AdenoCA; UCEC",
}
# All values of GDC's `primary_site`, by expected tissue.
GDC_PRIMARY_SITES = {
    "biliary": "Gallbladder; Other and unspecified parts of biliary tract",
    "bladder": "Bladder",
    "bone": (
        "Bones, joints and articular cartilage of limbs;"
        " Bones, joints and articular cartilage of other and unspecified sites"
    ),
    "brain": "Brain; Spinal cord, cranial nerves, and other parts of central nervous system",
    "breast": "Breast",
    "cervix": "Cervix uteri",
    "colorectum": "Colon; Rectosigmoid junction; Rectum",
    "head": (
        "Base of tongue; Floor of mouth; Hypopharynx; Larynx; Oropharynx; Palate; Tonsil;"
        " Other and ill-defined sites in lip, oral cavity and pharynx;"
        " Other and unspecified parts of mouth; Other and unspecified parts of tongue"
    ),
    "kidney": "Kidney; Renal pelvis",
    "liver": "Liver and intrahepatic bile ducts",
    "lung": "Bronchus and lung",
    "lymphoid": "Lymph nodes",
    "oesophagus": "Esophagus",
    "ovary": "Ovary",
    "pancreas": "Pancreas",
    "prostate": "Prostate gland",
    "skin": "Skin",
    "soft_tissue": "Connective, subcutaneous and other soft tissues",
    "stomach": "Stomach",
    "thyroid": "Thyroid gland",
    "uterus": "Corpus uteri; Uterus, NOS",
    None: "Not Reported; Unknown",
}
GDC_SITES_WITHOUT_PRIOR = (
    "Accessory sinuses; Adrenal gland; Anus and anal canal; Eye and adnexa; Gum;"
    " Heart, mediastinum, and pleura; Hematopoietic and reticuloendothelial systems; Lip; Meninges;"
    " Nasal cavity and middle ear; Nasopharynx; Other and ill-defined digestive organs;"
    " Other and ill-defined sites;"
    " Other and ill-defined sites within respiratory system and intrathoracic organs;"
    " Other and unspecified female genital organs; Other and unspecified major salivary glands;"
    " Other and unspecified male genital organs; Other and unspecified urinary organs;"
    " Other endocrine glands and related structures; Parotid gland; Penis;"
    " Peripheral nerves and autonomic nervous system; Placenta; Pyriform sinus;"
    " Retroperitoneum and peritoneum; Small intestine; Testis; Thymus; Trachea; Ureter; Vagina;"
    " Vulva"
)


@pytest.mark.parametrize("tissue", TISSUES)
def test_site_names_map_to_tissue(tissue):
    names = [tissue, *SITE_NAMES[tissue].split("; ")]

    actual = {name: normalise_tissue(name) for name in names}

    assert actual == dict.fromkeys(names, tissue)


def test_gdc_primary_sites_map_to_tissue():
    expected = {
        name: tissue for tissue, names in GDC_PRIMARY_SITES.items() for name in names.split("; ")
    }

    assert {name: normalise_tissue(name) for name in expected} == expected


def test_gdc_primary_sites_without_prior_raise_input_error():
    for name in GDC_SITES_WITHOUT_PRIOR.split("; "):
        with pytest.raises(InputError, match="Unknown tissue"):
            normalise_tissue(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prostate, metastatic", "prostate"),
        ("Breast metastasis", "breast"),
        ("Metastatic breast cancer", "breast"),
        ("Breast metastasis to liver", "breast"),
        ("Melanoma metastatic to the brain", "skin"),
        ("Colorectal liver metastasis", "colorectum"),
        ("Colon cancer, liver and lung mets", "colorectum"),
        ("Breast, lymph node metastasis", "breast"),
        ("Prostate with bladder invasion", "prostate"),
        ("Skin of breast", "skin"),
        ("Soft tissue of head and neck", "soft_tissue"),
        ("Rectum and anus", "colorectum"),
        ("Cervical adenocarcinoma, gastric type", "cervix"),
    ],
)
def test_locations_and_metastases_do_not_change_first_tissue(text, expected):
    assert normalise_tissue(text) == expected


@pytest.mark.parametrize("text", ["other", "Other", "", "NA", "Not Reported"])
def test_other_and_missing_values_give_no_tissue(text):
    assert normalise_tissue(text) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Esophagus/Stomach", "matches oesophagus and stomach"),
        ("Lung and colon", "matches lung and colorectum"),
        ("Cervical lymph node", "matches cervix and lymphoid"),
        ("CNS lymphoma", "matches brain and lymphoid"),
        ("Kidney urothelial carcinoma", "matches kidney and bladder"),
        ("Head of femur", "matches head and bone"),
        ("Melanoma, liver", "matches skin and liver"),
        ("Melanoma, uveal", "matches skin and uveal"),
        ("Liver metastasis of colon cancer", "matches liver and colorectum"),
        ("Liver metastasis secondary to colon cancer", "matches liver and colorectum"),
        ("Liver with metastatic colon cancer", "matches liver and colorectum"),
        ("Liver/lung metastases", "matches liver and lung"),
        ("Liver metastasis from GIST", "site of a metastasis"),
        ("Liver, unknown primary", "site of a metastasis"),
        ("Metastasis to liver", "site of a metastasis"),
        ("Testis, lung metastasis", "site of a metastasis"),
        ("Cervical spine", "no prior for 'cervical spine'"),
        ("Eye-Melanoma", "no prior for 'eye'"),
        ("Femoral head", "Choose from biliary"),
        ("Ewing Sarcoma", "Choose from biliary"),
        ("Adrenal gland", "Choose from biliary"),
        ("Parathyroid gland", "Choose from biliary"),
        ("THYM", "Choose from biliary"),
        ("non-CNS", "Choose from biliary"),
    ],
)
def test_ambiguous_or_unknown_site_raises_input_error(text, message):
    with pytest.raises(InputError, match=message) as error:
        normalise_tissue(text)

    assert repr(text) in str(error.value)
