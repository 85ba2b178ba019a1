#include "kmirror/wire/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::wire {
namespace {

using Result = absl::StatusOr<std::string>;

constexpr int kGzipWindowBits = 15 + 16;  // zlib's way to ask for a gzip wrapper.
constexpr absl::string_view kXerialMagic("\x82SNAPPY\0", 8);
constexpr size_t kXerialBlockBytes = size_t{32} << 10;

absl::Status Damaged(absl::string_view codec) {
  return absl::DataLossError(absl::StrCat("the ", codec, " data is damaged"));
}

absl::Status TooLarge(size_t bytes_max) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the records expand to more than ", bytes_max, " bytes"));
}

absl::Status CodecFailed(absl::string_view codec) {
  return absl::InternalError(absl::StrCat("the ", codec, " library failed"));
}

absl::Status UnknownCodec(Compression codec) {
  return absl::UnimplementedError(
      absl::StrCat("compression type ", static_cast<int>(codec), " is unknown"));
}

struct Progress {
  size_t consumed = 0;
  size_t produced = 0;
  bool at_frame_end = false;
};

// Decodes some of the input into the buffer. Returns nothing if the input is damaged.
using Step = absl::FunctionRef<std::optional<Progress>(absl::string_view, absl::Span<char>)>;

// Runs a streaming decoder over any number of frames. The size that a frame claims is never
// trusted, so memory follows what was really decoded.
Result Expand(absl::string_view codec, absl::string_view input, size_t bytes_max, Step step) {
  std::string output;
  char buffer[16 << 10];
  while (true) {
    const std::optional<Progress> progress = step(input, absl::MakeSpan(buffer));
    if (!progress) return Damaged(codec);
    if (progress->produced > bytes_max - output.size()) return TooLarge(bytes_max);
    output.append(buffer, progress->produced);
    input.remove_prefix(progress->consumed);
    if (input.empty() && progress->at_frame_end) return output;
    if (progress->consumed == 0 && progress->produced == 0) return Damaged(codec);
  }
}

Result CompressGzip(absl::string_view input) {
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, /*memLevel=*/8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return CodecFailed("gzip");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string output(deflateBound(&stream, input.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) return CodecFailed("gzip");
  output.resize(stream.total_out);
  return output;
}

Result DecompressGzip(absl::string_view input, size_t bytes_max) {
  z_stream stream = {};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) return CodecFailed("gzip");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  const auto step = [&](absl::string_view in, absl::Span<char> out) -> std::optional<Progress> {
    stream.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream.avail_in = static_cast<uInt>(in.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
    const int code = inflate(&stream, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END) return std::nullopt;
    const Progress progress = {in.size() - stream.avail_in, out.size() - stream.avail_out,
                               code == Z_STREAM_END};
    if (progress.at_frame_end) inflateReset(&stream);
    return progress;
  };
  return Expand("gzip", input, bytes_max, step);
}

std::string CompressSnappy(absl::string_view input) {
  std::string output(kXerialMagic);
  AppendBigEndian<int32_t>(output, 1);  // Version.
  AppendBigEndian<int32_t>(output, 1);  // The oldest version that reads it.
  std::string block;
  for (size_t at = 0; at < input.size(); at += kXerialBlockBytes) {
    const absl::string_view plain = input.substr(at, kXerialBlockBytes);
    snappy::Compress(plain.data(), plain.size(), &block);
    AppendBigEndian<uint32_t>(output, block.size());
    output += block;
  }
  return output;
}

absl::Status AppendSnappyBlock(absl::string_view block, size_t bytes_max, std::string& output) {
  size_t size = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size)) return Damaged("snappy");
  if (size > bytes_max - output.size()) return TooLarge(bytes_max);
  // Checked first, so that a few bytes cannot claim a large allocation.
  if (!snappy::IsValidCompressedBuffer(block.data(), block.size())) return Damaged("snappy");
  output.resize(output.size() + size);
  return snappy::RawUncompress(block.data(), block.size(), output.data() + output.size() - size)
             ? absl::OkStatus()
             : Damaged("snappy");
}

// Java writes a header, which may come again, and blocks with lengths. librdkafka writes one bare
// block.
Result DecompressSnappy(absl::string_view input, size_t bytes_max) {
  std::string output;
  if (!absl::StartsWith(input, kXerialMagic)) {
    if (auto status = AppendSnappyBlock(input, bytes_max, output); !status.ok()) return status;
    return output;
  }
  ByteCursor cursor(input);
  while (!cursor.rest().empty()) {
    if (absl::StartsWith(cursor.rest(), kXerialMagic)) {
      cursor.Take(kXerialMagic.size() + 2 * sizeof(int32_t));
      continue;
    }
    const absl::string_view block = cursor.Take(cursor.Read<int32_t>());
    if (auto status = AppendSnappyBlock(block, bytes_max, output); !status.ok()) return status;
  }
  if (!cursor.ok()) return Damaged("snappy");
  return output;
}

Result CompressLz4(absl::string_view input) {
  LZ4F_preferences_t preferences = {};
  preferences.frameInfo.blockSizeID = LZ4F_max64KB;
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;  // Java refuses linked blocks.
  std::string output(LZ4F_compressFrameBound(input.size(), &preferences), '\0');
  const size_t size =
      LZ4F_compressFrame(output.data(), output.size(), input.data(), input.size(), &preferences);
  if (LZ4F_isError(size) != 0) return CodecFailed("lz4");
  output.resize(size);
  return output;
}

// Feeds the frame's header to `context`, and returns the rest. Message format v0 computes the
// header's last byte, a checksum, wrongly. liblz4 can neither ignore that byte nor tell the right
// one, so each value is tried. The batch's own CRC covers the header anyway.
std::optional<absl::string_view> ConsumeLz4Header(LZ4F_dctx* context, absl::string_view input) {
  if (input.size() < LZ4F_HEADER_SIZE_MIN) return std::nullopt;
  const size_t size = LZ4F_headerSize(input.data(), input.size());
  if (LZ4F_isError(size) != 0 || size > input.size()) return std::nullopt;
  std::string header(input.substr(0, size));
  for (int tried = 0; tried < 256; ++tried, ++header.back()) {
    LZ4F_frameInfo_t info;
    size_t consumed = size;
    if (LZ4F_isError(LZ4F_getFrameInfo(context, &info, header.data(), &consumed)) == 0) {
      return input.substr(consumed);
    }
    LZ4F_resetDecompressionContext(context);
  }
  return std::nullopt;
}

Result DecompressLz4(absl::string_view input, size_t bytes_max) {
  LZ4F_dctx* context = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) {
    return CodecFailed("lz4");
  }
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> cleanup(
      context, LZ4F_freeDecompressionContext);
  const std::optional<absl::string_view> blocks = ConsumeLz4Header(context, input);
  if (!blocks) return Damaged("lz4");
  const auto step = [&](absl::string_view in, absl::Span<char> out) -> std::optional<Progress> {
    Progress progress = {in.size(), out.size()};
    const size_t wanted = LZ4F_decompress(context, out.data(), &progress.produced, in.data(),
                                          &progress.consumed, nullptr);
    if (LZ4F_isError(wanted) != 0) return std::nullopt;
    progress.at_frame_end = wanted == 0;
    return progress;
  };
  return Expand("lz4", *blocks, bytes_max, step);
}

Result CompressZstd(absl::string_view input) {
  std::string output(ZSTD_compressBound(input.size()), '\0');
  const size_t size =
      ZSTD_compress(output.data(), output.size(), input.data(), input.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) return CodecFailed("zstd");
  output.resize(size);
  return output;
}

Result DecompressZstd(absl::string_view input, size_t bytes_max) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (context == nullptr) return CodecFailed("zstd");
  const auto step = [&](absl::string_view in, absl::Span<char> out) -> std::optional<Progress> {
    ZSTD_inBuffer from = {in.data(), in.size(), 0};
    ZSTD_outBuffer to = {out.data(), out.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &to, &from);
    if (ZSTD_isError(wanted) != 0) return std::nullopt;
    return Progress{from.pos, to.pos, wanted == 0};
  };
  return Expand("zstd", input, bytes_max, step);
}

}  // namespace

Result Compress(Compression codec, absl::string_view bytes) {
  if (bytes.size() > kDecompressedBytesMax) return TooLarge(kDecompressedBytesMax);
  switch (codec) {
    case Compression::kNone:
      return std::string(bytes);
    case Compression::kGzip:
      return CompressGzip(bytes);
    case Compression::kSnappy:
      return CompressSnappy(bytes);
    case Compression::kLz4:
      return CompressLz4(bytes);
    case Compression::kZstd:
      return CompressZstd(bytes);
  }
  return UnknownCodec(codec);
}

Result Decompress(Compression codec, absl::string_view bytes, size_t bytes_max) {
  switch (codec) {
    case Compression::kNone:
      if (bytes.size() > bytes_max) return TooLarge(bytes_max);
      return std::string(bytes);
    case Compression::kGzip:
      return DecompressGzip(bytes, bytes_max);
    case Compression::kSnappy:
      return DecompressSnappy(bytes, bytes_max);
    case Compression::kLz4:
      return DecompressLz4(bytes, bytes_max);
    case Compression::kZstd:
      return DecompressZstd(bytes, bytes_max);
  }
  return UnknownCodec(codec);
}

}  // namespace kmirror::wire
