"""The demo's Federal Register, with a request log and faults."""

from gr_pipeline.sandbox import federal_register
from tests.stand_ins.api_site import ApiSite


class FederalRegisterSite(ApiSite, federal_register.FederalRegisterSite):
    pass
