#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

Dialogue::Dialogue(Logs logs) : logs_(std::move(logs)) {
  // A leader's own epoch holds no batch, and a log without batches has no epochs to compare.
  logs_.copy.epochs.CutTail(copy().empty() ? Offset(0) : copy().end);
}

absl::Status Dialogue::Refuse(Refusal::Reason reason, std::string why) {
  refusal_ = {reason, std::move(why)};
  return absl::FailedPreconditionError(refusal_->why);
}

absl::Status Dialogue::Resume(Answer answer) {
  if (!question_) return absl::InvalidArgumentError("the machine has ended, and asks nothing");
  const auto fits = [&answer]<typename Q>(const Q& /*question*/) {
    return std::holds_alternative<typename Q::Answer>(answer);
  };
  if (!std::visit(fits, *question_)) {
    return absl::InvalidArgumentError("the answer's type is not the open question's");
  }
  question_.reset();
  answer_ = std::move(answer);
  waiter_.resume();
  return absl::OkStatus();
}

}  // namespace kmirror::epoch
