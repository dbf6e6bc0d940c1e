"""The web console in real Chromium, against `mnemule serve`. As a package, these tests share one of each."""
