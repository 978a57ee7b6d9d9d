// Leads from gr/CODE.html to the GR's full page. 404.html runs it too, so the address outlasts its file.

const [, code] = /\/gr\/([^/]+)\.html$/.exec(location.pathname) ?? [];
if (code) location.replace(`../?gr=${code}${location.search.replace("?", "&")}`);
