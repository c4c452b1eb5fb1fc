"""Stands for the reader of `urtrace view`: opens the page, then stops the viewer."""

import html
import http.client
import os
import re
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

redirect = Path(urlsplit(sys.argv[1]).path).read_text()
url = urlsplit(html.unescape(re.search(r'url=(.*)"', redirect)[1]))
served = False
try:
    server = http.client.HTTPConnection(url.netloc)
    server.request("GET", f"/?{url.query}")
    served = server.getresponse().status == 200
finally:
    os.kill(os.getppid(), signal.SIGTERM if served else signal.SIGKILL)
