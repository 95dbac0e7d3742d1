"""Model files for a server's --models directory."""

import zlib

from support.programs import ROOT


def write_model(directory, description):
    """A built-in model under the name "mine". Later fields of a message replace earlier ones."""
    builtin = min((ROOT / "core/model/builtin").glob("pointpca2-v*")).read_bytes()
    body = builtin[:-6] + b"\x12\x04mine\x32\x01" + description + builtin[-6:-4]
    directory.mkdir(exist_ok=True)
    (directory / "mine.pcqa-model").write_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
