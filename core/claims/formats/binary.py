"""Binary files that circuits are often kept in. They are known by their first bytes, and never loaded."""

import re

from ...errors import InputError

_AS_TABLE = "save its edges as a `source,target,score` table"
_UNNAMED = f"which does not say which edge each number is for; {_AS_TABLE}"
_FROM_PICKLE = (
    "which is never loaded, since loading it can run code. Where it was made, save it with EAP-IG's "
    f'`Graph.from_pt(path).to_json("circuit.json")`, or {_AS_TABLE}'
)
_KINDS = {
    rb"PK\x03\x04.*?/(data\.pkl|byteorder|version)|\x80\x02\x8a\nl\xfc\x9cF": f"a PyTorch file, {_FROM_PICKLE}",
    rb"\x80[\x02-\x05]|\([dl]p[01]\n": f"a Python pickle, {_FROM_PICKLE}",
    rb"\x93NUMPY": f"a NumPy .npy array, {_UNNAMED}",
    rb"PK\x03\x04.{26}[^/\0]*?\.npy": f"a NumPy .npz archive, {_UNNAMED}",
    rb"PK\x03\x04.*?(xl/|opendocument\.spreadsheet)|\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    rb'.{4}\0{4}\{"': f"a safetensors file, {_UNNAMED}",
    rb"\x89HDF\r\n": f"an HDF5 file; {_AS_TABLE}",
    rb"PAR1\x15|ARROW1\0": "a Parquet or Arrow table; save it as CSV, with pandas' `to_csv`",
    rb"PK\x03\x04|\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file; unpack it first",
    rb"\x89PNG|\xff\xd8\xff|%PDF-|(<\?xml.*?)?<svg\b": "a picture; give the file that it was drawn from",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file itself with `git lfs pull`",
}
_SNIFFED_BYTES = 4096


def refuse_binary(head: bytes, file: str) -> None:
    for signature, kind in _KINDS.items():
        if re.match(signature, head[:_SNIFFED_BYTES], re.DOTALL):
            raise InputError(file, f"is {kind}")
