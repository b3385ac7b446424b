"""Drives headless Chromium over its DevTools pipe, for page_test.py.

As a program it takes a screenshot: browser_test.py REPORT.html OUT.png [WIDTH HEIGHT [SCRIPT]]
"""

import base64
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
PROGRAM = next(filter(None, map(shutil.which, NAMES)), None)
KEY_CODES = {
    "Enter": 13,
    "Tab": 9,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}
READY = """new Promise(function poll(resolve) {
  const main = document.querySelector("main");
  if ((main && !main.hidden) || /could not/.test(document.getElementById("loading")?.textContent)) resolve();
  else setTimeout(poll, 10, resolve);
})"""


class Browser:
    """`problems` gathers script errors, console errors, dialogs, and requests beyond the page."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (their_in, to_browser), (from_browser, their_out) = os.pipe(), os.pipe()
        # Chromium wants the pipes as descriptors 3 and 4, and a shell can put them there.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_in, their_out)]
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={self.profile.name}",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--no-proxy-server",
            "--hide-scrollbars",
            *["--no-sandbox"]
            * (os.geteuid() == 0),  # It does not start as root otherwise.
        ]
        self.process = subprocess.Popen(
            [
                "bash",
                "-c",
                f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}',
                "-",
                PROGRAM,
                *flags,
                "about:blank",
            ],
            pass_fds=ends,
            stderr=subprocess.DEVNULL,
        )
        for end in (their_in, their_out, *ends):
            os.close(end)
        self.to_browser, self.from_browser = to_browser, from_browser
        self.pending = b""
        self.serial = 0
        self.session = {}
        self.problems = []
        self.loaded = False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.to_browser)  # Chromium ends when its pipe does.
        self.process.wait()
        os.close(self.from_browser)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            chunk = os.read(self.from_browser, 1 << 20)
            assert chunk, "the browser ended"
            self.pending += chunk
        line, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(line)
        method, params = message.get("method"), message.get("params")
        assert method != "Page.javascriptDialogOpening", "a name ran as a script"
        self.loaded |= method == "Page.loadEventFired"
        fetched = method == "Network.requestWillBeSent" and params["type"] != "Document"
        if fetched or method in (
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
        ):
            self.problems.append(params)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {
            "id": self.serial,
            "method": method,
            "params": params,
            **self.session,
        }
        os.write(self.to_browser, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def run(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, page, fragment="", width=1440, height=900):
        size = {
            "width": width,
            "height": height,
            "deviceScaleFactor": 1,
            "mobile": False,
        }
        self.call("Emulation.setDeviceMetricsOverride", **size)
        for url in ("about:blank", Path(page).resolve().as_uri() + fragment):
            self.loaded = False
            self.call("Page.navigate", url=url)
            while not self.loaded:
                self.receive()
        self.run(READY)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            event = {
                "key": key,
                "text": text,
                "windowsVirtualKeyCode": KEY_CODES.get(key, 0),
            }
            self.call("Input.dispatchKeyEvent", type="keyDown", **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def texts(self, selector):
        return self.run(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def click(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).click()")

    def choose(self, selector, value):
        self.run(f"""{{
          const field = document.querySelector({json.dumps(selector)});
          field.value = {json.dumps(value)};
          for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {{bubbles: true}}));
        }}""")


def screenshot(page, picture, width="1440", height="900", script=""):
    browser = Browser()
    try:
        browser.open(page, width=int(width), height=int(height))
        browser.run(script)
        Path(picture).write_bytes(
            base64.b64decode(browser.call("Page.captureScreenshot")["data"])
        )
        assert not browser.problems, browser.problems
    finally:
        browser.close()


if __name__ == "__main__":
    screenshot(*sys.argv[1:])
