#ifndef KMIRROR_TESTS_MIRROR_LIB_BARE_LOGS_H_
#define KMIRROR_TESTS_MIRROR_LIB_BARE_LOGS_H_

#include <vector>

#include "gtest/gtest.h"
#include "kmirror/log_store.h"

namespace kmirror {

// Only what the compiler demands.
class BareLogs : public LogStore {
  void Describe(Leadership, Callback<LogDescription>) override { FAIL(); }
  void Read(ReadRequest, Callback<absl::Cord>) override { FAIL(); }
  void Append(AppendRequest, Callback<AppendResult>) override { FAIL(); }
  void Cut(CutRequest, Callback<void>) override { FAIL(); }
  void Restart(RestartRequest, Callback<void>) override { FAIL(); }
  void Trim(TrimRequest, Callback<Offset>) override { FAIL(); }
  void AwaitReplicas(AwaitReplicasRequest, Callback<std::vector<BrokerId>>) override { FAIL(); }
  void ListOpenTransactions(Leadership, Callback<std::vector<txn::OpenTransaction>>) override {
    FAIL();
  }
  void SetWritable(SetWritableRequest, Callback<void>) override { FAIL(); }
};

}  // namespace kmirror

#endif  // KMIRROR_TESTS_MIRROR_LIB_BARE_LOGS_H_
