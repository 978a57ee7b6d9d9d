"""The error pages of IIS and ASP.NET."""

from html import escape

from gr_pipeline.sandbox.messages import Reply


def aspnet_error(message: str, status: int = 500) -> Reply:
    return Reply.html(
        f'<!DOCTYPE html>\r\n<html><head><title>{escape(message)}</title></head><body bgcolor="white">'
        "<span><h1>Server Error in '/' Application.<hr width=100% size=1 color=silver></h1>"
        f"<h2> <i>{escape(message)}</i> </h2></span><b> Description: </b>An unhandled exception occurred "
        "during the execution of the current web request.</body></html>",
        status,
    )


VIEW_STATE_FAILURE = aspnet_error("Validation of viewstate MAC failed.")
INVALID_POSTBACK = aspnet_error("Invalid postback or callback argument.")
FILE_NOT_FOUND = Reply.html("<html><body><h2>404 - File or directory not found.</h2></body></html>", 404)
