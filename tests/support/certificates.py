"""A private CA and the certificates that it signs, made by openssl."""

import subprocess

_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]


class Authority:
    def __init__(self, openssl, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._openssl, self._folder = openssl, folder
        self.cert_file, self.key_file = self._make("ca", "-addext", "keyUsage=keyCertSign")

    def issue(self, name, alt_name="IP:127.0.0.1"):
        """A certificate whose common name is `name`, and its key."""
        signer = ["-CA", self.cert_file, "-CAkey", self.key_file]
        extensions = [
            "-addext",
            f"subjectAltName={alt_name}",
            "-addext",
            "basicConstraints=CA:false",
        ]
        return self._make(name, *signer, *extensions)

    def listener_config(self, alt_name="IP:127.0.0.1"):
        """Lines of mosquitto.conf that put a listener behind TLS."""
        cert_file, key_file = self.issue("broker", alt_name)
        return f"cafile {self.cert_file}\ncertfile {cert_file}\nkeyfile {key_file}\n"

    def _make(self, name, *options):
        cert_file, key_file = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        request = ["req", "-x509", *_KEY, "-days", "2", "-subj", f"/CN={name}", *options]
        command = [self._openssl, *request, "-out", cert_file, "-keyout", key_file]
        subprocess.run(command, check=True, capture_output=True)
        return cert_file, key_file
