"""What readers call Maharashtra's archive, in English and Marathi."""

from gr_pipeline.domain.names import ArchiveNames
from gr_pipeline.sources.maharashtra.typed_departments import MARATHI_NAMES

# The known names, with model-written corrections of their spelling and translations of the rest.
_DEPARTMENTS_IN_MARATHI = MARATHI_NAMES | {
    "mahskill": "कौशल्य विकास व उद्योजकता विभाग",
    "mahind": "उद्योग, ऊर्जा व कामगार विभाग",
    "mahit": "इलेक्ट्रॉनिक्स, माहिती तंत्रज्ञान व कृत्रिम बुद्धिमत्ता विभाग",
    "mahmarket": "पणन विभाग",
    "mahprotocol": "राजशिष्टाचार विभाग",
    "mahinfo": "माहिती व जनसंपर्क विभाग",
    "mahtransport": "परिवहन विभाग",
    "mahforest": "वन विभाग",
    "mahrelief": "मदत व पुनर्वसन विभाग",
    "mahsports": "क्रीडा विभाग",
    "mahculture": "सांस्कृतिक कार्य विभाग",
    "mahanimal": "पशुसंवर्धन, दुग्धव्यवसाय विकास व मत्स्यव्यवसाय विभाग",
    "mahagriculture": "कृषी विभाग",
    "mahcooperation": "सहकार विभाग",
    "mahschool": "शालेय शिक्षण विभाग",
    "mahtourism": "पर्यटन विभाग",
    "mahmededu": "वैद्यकीय शिक्षण विभाग",
    "mahindustry": "उद्योग व खनिकर्म विभाग",
    "mahlabour": "कामगार विभाग",
    "mahfda": "अन्न व औषध प्रशासन विभाग",
    "mahtextile": "वस्त्रोद्योग विभाग",
}

NAMES = ArchiveNames(
    archive={"en": "Maharashtra GR Archive", "mr": "महाराष्ट्र शासन निर्णय संग्रह"},
    publisher={"en": "the Government of Maharashtra", "mr": "महाराष्ट्र शासन"},
    author={"en": "Government of Maharashtra", "mr": "महाराष्ट्र शासन"},
    document={"en": "Government Resolution", "mr": "शासन निर्णय"},
    gr={"en": "GR", "mr": "शासन निर्णय"},
    grs={"en": "GRs", "mr": "शासन निर्णय"},
    department={"en": "department", "mr": "विभाग"},
    departments={"en": "departments", "mr": "विभाग"},
    translated_departments={"mr": _DEPARTMENTS_IN_MARATHI},
    heading="Maharashtra Government Resolutions",
    feeds=(
        "New Government Resolutions of Maharashtra",
        "New GRs of Maharashtra",
        "Withdrawn and changed GRs of Maharashtra",
    ),
    examples=("pension", "crop insurance", "शिष्यवृत्ती", "लाडकी बहीण"),
)
