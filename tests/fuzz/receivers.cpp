// What HTTP receivers answer. Each piece is one response: a byte for its status, and its body.

#include <array>

#include "outputs/sinks/http/service.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/seeds.h"

namespace saker::fuzz {
namespace {

constexpr std::array kAnswerStatuses = {200, 204, 302, 400, 401, 404, 409, 413, 429, 503};
constexpr size_t kDocumentsSent = 2;

const outputs::SinkSettings kReceiver = {.format = outputs::Format::kEcs,
                                         .timeout = std::chrono::milliseconds(0),
                                         .token = {.variable = "TOKEN"}};

outputs::Address receiver_address() { return must(outputs::Address::parse("http://127.0.0.1")); }

class AnsweringClient : public outputs::HttpClient {
 public:
  explicit AnsweringClient(Text answers)
      : HttpClient(kReceiver, receiver_address(),
                   must(outputs::RequestHeaders::create({}, receiver_address(), "", {}))),
        answers_(answers) {}

  Result<outputs::Response> post(const std::string&, Text, const std::stop_token&) override {
    const Text answer = answers_[next_++];
    if (answer.empty()) return fail("no answer");
    const int status = kAnswerStatuses.at(static_cast<uint8_t>(answer[0]) % kAnswerStatuses.size());
    const std::string body(answer.substr(1));
    return outputs::Response{.status = status,
                             .content_type = "application/x-protobuf",
                             .body = body,
                             .location = status / 100 == 3 ? body : ""};
  }

 private:
  Pieces answers_;
  size_t next_ = 0;
};

void submit_to(const std::unique_ptr<outputs::Service>& service, Text answers) {
  AnsweringClient client(answers);
  const std::vector<outputs::Document> documents(kDocumentsSent, {.id = "01", .body = "{}"});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const outputs::Outcome outcome = service->submit(client, documents, {});
    require(outcome.each.size() <= documents.size(), "there are more verdicts than documents");
    for (const outputs::Verdict& verdict :
         outcome.each.empty() ? std::vector{outcome.whole} : outcome.each) {
      require(verdict.fate == outputs::Fate::kTaken || !verdict.reason.empty(), "no reason");
      require_printable(verdict.reason);
    }
  }
}

void run_bulk_answers(Text input) {
  submit_to(must(make_bulk(kReceiver, receiver_address())), input);
}

void run_splunk_answers(Text input) {
  submit_to(must(make_splunk(kReceiver, receiver_address())), input);
}

void run_otlp_answers(Text input) { submit_to(must(make_otlp(receiver_address())), input); }

void run_webhook_answers(Text input) {
  submit_to(must(make_webhook(kReceiver, receiver_address())), input);
}

Texts answer_seeds() {
  const std::string refused =
      R"({"create": {"status": 400, "error": {"type": "mapper_parsing_exception", "reason": "a"}}})";
  const Texts bodies = literals_in({"tests/receivers/http"}, "{\"") +
                       Texts{R"({"items": [{"create": {"status": 201}}, )" + refused + "]}",
                             "\x0a\x05\x08\x01\x12\x01z", "https://siem.example/a"};
  Texts seeds;
  for (const std::string& body : bodies) {
    for (const char status : {0, 2, 3}) {
      seeds.push_back(join_pieces({status + body, '\0' + std::string(R"({"acks": {"0": true}})")}));
    }
  }
  return seeds;
}

}  // namespace

Target receivers_target() {
  const Texts words = {"outputs/sinks/http"};
  return {{"bulk", run_bulk_answers, answer_seeds, words, true},
          {"splunk", run_splunk_answers, answer_seeds, words, true},
          {"otlp", run_otlp_answers, answer_seeds, {}, true, 1},
          {"webhook", run_webhook_answers, answer_seeds, words, true}};
}

}  // namespace saker::fuzz
