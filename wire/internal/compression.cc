#include "kmirror/wire/internal/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <optional>
#include <utility>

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
// Larger output is first only measured, so that a bomb is refused without taking memory.
constexpr size_t kUnmeasuredBytesMax = size_t{4} << 20;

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

// Keeps what a decoder writes up to one size, and counts it up to another.
class Sink {
 public:
  Sink(size_t kept_max, size_t bytes_max) : kept_max_(kept_max), bytes_max_(bytes_max) {}

  size_t size() const { return size_; }
  bool kept_all() const { return size_ <= kept_max_; }
  std::string& kept() { return kept_; }

  // Counts `size` more bytes. The caller then appends them to kept(), if kept_all() still holds.
  absl::Status Count(size_t size) {
    if (size > bytes_max_ - size_) return TooLarge(bytes_max_);
    size_ += size;
    return absl::OkStatus();
  }

 private:
  size_t kept_max_;
  size_t bytes_max_;
  size_t size_ = 0;
  std::string kept_;
};

struct Progress {
  size_t consumed = 0;
  size_t produced = 0;
  bool at_frame_end = false;
};

// Decodes some of the input into the buffer. Returns nothing if the input is damaged.
using Step = absl::FunctionRef<std::optional<Progress>(absl::string_view, absl::Span<char>)>;

// Runs a streaming decoder over any number of frames. The size that a frame claims is never
// trusted, so memory follows what was really decoded.
absl::Status Expand(absl::string_view codec, absl::string_view input, Sink& sink, Step step) {
  char buffer[16 << 10];
  while (true) {
    const std::optional<Progress> progress = step(input, absl::MakeSpan(buffer));
    if (!progress) return Damaged(codec);
    if (absl::Status status = sink.Count(progress->produced); !status.ok()) return status;
    if (sink.kept_all()) sink.kept().append(buffer, progress->produced);
    input.remove_prefix(progress->consumed);
    if (input.empty() && progress->at_frame_end) return absl::OkStatus();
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

absl::Status DecompressGzip(absl::string_view input, Sink& sink) {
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
  return Expand("gzip", input, sink, step);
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

absl::Status AppendSnappyBlock(absl::string_view block, Sink& sink) {
  size_t size = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size)) return Damaged("snappy");
  if (absl::Status status = sink.Count(size); !status.ok()) return status;
  // Checked first, so that a few bytes cannot claim a large allocation.
  if (!snappy::IsValidCompressedBuffer(block.data(), block.size())) return Damaged("snappy");
  if (!sink.kept_all()) return absl::OkStatus();
  std::string& output = sink.kept();
  output.resize(output.size() + size);
  return snappy::RawUncompress(block.data(), block.size(), output.data() + output.size() - size)
             ? absl::OkStatus()
             : Damaged("snappy");
}

// Java writes a header, which may come again, and blocks with lengths. librdkafka writes one bare
// block.
absl::Status DecompressSnappy(absl::string_view input, Sink& sink) {
  if (!absl::StartsWith(input, kXerialMagic)) return AppendSnappyBlock(input, sink);
  ByteCursor cursor(input);
  while (!cursor.rest().empty()) {
    if (absl::StartsWith(cursor.rest(), kXerialMagic)) {
      cursor.Take(kXerialMagic.size() + 2 * sizeof(int32_t));
      continue;
    }
    const absl::string_view block = cursor.Take(cursor.Read<int32_t>());
    if (auto status = AppendSnappyBlock(block, sink); !status.ok()) return status;
  }
  return cursor.ok() ? absl::OkStatus() : Damaged("snappy");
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

absl::Status DecompressLz4(absl::string_view input, Sink& sink) {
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
  return Expand("lz4", *blocks, sink, step);
}

Result CompressZstd(absl::string_view input) {
  std::string output(ZSTD_compressBound(input.size()), '\0');
  const size_t size =
      ZSTD_compress(output.data(), output.size(), input.data(), input.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) return CodecFailed("zstd");
  output.resize(size);
  return output;
}

absl::Status DecompressZstd(absl::string_view input, Sink& sink) {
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
  return Expand("zstd", input, sink, step);
}

absl::Status DecompressInto(Compression codec, absl::string_view input, Sink& sink) {
  switch (codec) {
    case Compression::kNone:
      if (absl::Status status = sink.Count(input.size()); !status.ok()) return status;
      if (sink.kept_all()) sink.kept().assign(input.data(), input.size());
      return absl::OkStatus();
    case Compression::kGzip:
      return DecompressGzip(input, sink);
    case Compression::kSnappy:
      return DecompressSnappy(input, sink);
    case Compression::kLz4:
      return DecompressLz4(input, sink);
    case Compression::kZstd:
      return DecompressZstd(input, sink);
  }
  return UnknownCodec(codec);
}

}  // namespace

Result Compress(Compression codec, absl::string_view bytes) {
  if (codec != Compression::kNone && bytes.size() > kDecompressedBytesMax) {
    return TooLarge(kDecompressedBytesMax);
  }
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
  Sink sink(kUnmeasuredBytesMax, bytes_max);
  absl::Status status = DecompressInto(codec, bytes, sink);
  if (status.ok() && !sink.kept_all()) {
    const size_t size = sink.size();
    sink = Sink(size, size);
    sink.kept().reserve(size);
    status = DecompressInto(codec, bytes, sink);
  }
  if (!status.ok()) return status;
  return std::move(sink.kept());
}

}  // namespace kmirror::wire
