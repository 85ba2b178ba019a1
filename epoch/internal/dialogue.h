// How the machines are written: as coroutines that suspend at each question, so that their rules
// read from top to bottom. A rule that ends in an error ends the machine in a Wait or a Refusal.
#ifndef KMIRROR_EPOCH_INTERNAL_DIALOGUE_H_
#define KMIRROR_EPOCH_INTERNAL_DIALOGUE_H_

#include <coroutine>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/async/task.h"
#include "kmirror/epoch/machine.h"

namespace kmirror::epoch {

using kmirror::internal::Task;

inline absl::Status MustWait(absl::string_view why) { return absl::UnavailableError(why); }

class Dialogue {
 public:
  template <typename Q>
  struct Asked : std::suspend_always {
    void await_suspend(std::coroutine_handle<> waiter) { dialogue.waiter_ = waiter; }
    typename Q::Answer await_resume() {
      return std::get<typename Q::Answer>(std::move(dialogue.answer_));
    }

    Dialogue& dialogue;
  };

  explicit Dialogue(Logs logs);

  const Copy& copy() const { return logs_.copy; }
  const Source& source() const { return logs_.source; }
  Evidence& found() { return evidence_; }

  // Await it at once.
  template <typename Q>
  Asked<Q> Ask(Q question) {
    question_ = question;
    return {{}, *this};
  }

  // Return this.
  absl::Status Refuse(Refusal::Reason reason, std::string why);

 protected:
  absl::Status Resume(Answer answer);

  std::optional<Question> question_;
  std::optional<Refusal> refusal_;
  Evidence evidence_;

 private:
  Logs logs_;
  Answer answer_;
  std::coroutine_handle<> waiter_;
};

template <typename Outcome>
class RuleSteps final : public Machine<Outcome>::Steps, public Dialogue {
 public:
  using Step = typename Machine<Outcome>::Step;
  using Dialogue::Dialogue;

  void Start(Task<Outcome> rule) {
    run_ = Finish(std::move(rule));
    run_.Start();
    if (question_) step_.template emplace<Question>(*question_);
  }

  const Step& Next() const override { return step_; }
  const Evidence& evidence() const override { return evidence_; }

  absl::Status Take(Answer answer) override {
    absl::Status taken = Resume(std::move(answer));
    if (question_) step_.template emplace<Question>(*question_);
    return taken;
  }

 private:
  Task<> Finish(Task<Outcome> rule) {
    auto outcome = co_await rule;
    if (outcome.ok()) {
      step_.template emplace<Outcome>(*std::move(outcome));
    } else if (refusal_) {
      step_.template emplace<Refusal>(*refusal_);
    } else {
      step_.template emplace<Wait>().why = std::string(outcome.status().message());
    }
    co_return absl::OkStatus();
  }

  Step step_;
  Task<> run_;
};

// Makes a machine of a rule, which must take its arguments by value.
template <typename Outcome, typename... Parameters>
Machine<Outcome> MachineOf(Task<Outcome> (*rule)(Dialogue&, Parameters...), Logs logs,
                           std::type_identity_t<Parameters>... arguments) {
  static_assert((!std::is_reference_v<Parameters> && ...));
  auto steps = std::make_unique<RuleSteps<Outcome>>(std::move(logs));
  steps->Start(rule(*steps, std::move(arguments)...));
  return Machine<Outcome>(std::move(steps));
}

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_DIALOGUE_H_
