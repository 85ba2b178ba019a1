// What the producers of a world have done, whatever any log still shows of it.
#ifndef KMIRROR_TESTKIT_INTERNAL_LOG_LEDGER_H_
#define KMIRROR_TESTKIT_INTERNAL_LOG_LEDGER_H_

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "kmirror/group_offset.h"
#include "kmirror/testkit/internal/log/lineage.h"

namespace kmirror::testkit::model {

struct Transaction {
  struct Part {
    TopicPartition partition;
    const Origin* batch = nullptr;
  };
  struct Read {
    std::string group;
    TopicPartition input;
    GroupOffset position;
  };

  // Such as "a/ledger#3".
  std::string name;
  // The same for the transactions that one application makes between two failovers.
  int64_t series = 0;
  // Its producer has asked for the commit.
  bool commits = false;
  std::vector<Part> parts;
  std::vector<Read> reads;
  // Its producer has been told that it is committed.
  bool returned = false;
};

struct Ledger {
  // In the order in which they began.
  std::deque<Transaction> transactions;
  // The groups that have also committed outside a transaction.
  std::set<std::string> plain_groups;
  // The writes outside transactions that have been acknowledged, in that order.
  std::vector<Transaction::Part> acknowledged;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_LOG_LEDGER_H_
