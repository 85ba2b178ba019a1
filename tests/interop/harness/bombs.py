"""Batches that are small on the wire, and far larger than any broker's memory once read."""

import gzip
import struct
from functools import cache

from harness.log_files import CODECS, Batch

TIMESTAMP = 1_700_000_000_000
MIB = 1 << 20


def varint(value: int) -> bytes:
    """Unsigned."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


@cache
def bombs() -> list[Batch]:
    gzip_member = gzip.compress(bytes(16 * MIB))
    # A window of 128 MiB, then blocks that each repeat one byte 128 Ki times.
    zstd_block = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"\0"
    zstd = bytes.fromhex("28b52ffd0088") + zstd_block * 16384 + b"\1\0\0"
    # Blocks of almost 4 MiB: one literal, one long match, and the literals that must end it.
    lz4_block = b"\x1f\0\1\0" + b"\xff" * 16000 + b"\0\xc0" + bytes(12)
    lz4 = bytes.fromhex("04224d18607073") + (struct.pack("<I", len(lz4_block)) + lz4_block) * 70
    empty_record = bytes.fromhex("0c000000010100")
    return [
        _batch("gzip", gzip_member * 20),
        _batch("snappy", varint(2**31) + bytes(10)),
        _batch("lz4", lz4 + bytes(4)),
        _batch("zstd", zstd),
        _batch("gzip", gzip.compress(empty_record * 2_500_000), count=2_500_000),
        _batch("none", empty_record, count=2**31 - 1),
    ]


def _batch(codec: str, records: bytes, count: int = 1) -> Batch:
    covered = struct.pack(">hiqq", CODECS.index(codec), count - 1, TIMESTAMP, TIMESTAMP + 1)
    covered += struct.pack(">qhii", -1, -1, -1, count) + records
    return Batch(struct.pack(">qiibI", 0, len(covered) + 9, 0, 2, _crc32c(covered)) + covered)


def _crc32c(data: bytes) -> int:
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ (0x82F63B78 if entry & 1 else 0) for entry in table]
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF
