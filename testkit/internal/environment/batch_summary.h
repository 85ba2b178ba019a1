// How traces and stories write a batch.
#ifndef KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_BATCH_SUMMARY_H_
#define KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_BATCH_SUMMARY_H_

#include <string>

#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::model {

// Such as "3-5@11:txn".
std::string Summarize(const wire::BatchHeader& header);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_BATCH_SUMMARY_H_
