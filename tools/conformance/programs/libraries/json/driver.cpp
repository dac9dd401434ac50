// A doctest suite over nlohmann-json, with a document of SIZE records. Some cases are meant to fail.
#include "driver.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

using nlohmann::json;

namespace {

long record_count = 0;

struct Record {
  std::string name;
  double score;
  std::vector<int> marks;
  std::map<std::string, bool> flags;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, name, score, marks, flags)

json make_document() {
  uint64_t seed = 1;
  json records = json::array();
  for (long i = 0; i < record_count; i++) {
    Record record{"\xc3\xa9\n" + std::to_string(next_random(&seed)), next_random(&seed) / 7e3, {}, {}};
    record.marks.resize(i % 5, static_cast<int>(i * i % 70001) - 300);
    record.flags["even"] = i % 2 == 0;
    records.push_back(record);
  }
  return {{"records", records}, {"largest", UINT64_MAX}, {"tiny", 5e-324}, {"none", nullptr}};
}

const json &document() {
  static const json made = make_document();
  return made;
}

} // namespace

TEST_CASE("text survives a round trip") {
  std::string text = document().dump(1, ' ', true);
  MESSAGE(text.size(), " bytes, hash ", std::hash<std::string>()(text));
  CHECK(json::parse(text) == document());
  std::stringstream stream;
  stream << document();
  json read;
  stream >> read;
  CHECK(read == document());
}

TEST_CASE("binary formats survive one too") {
  SUBCASE("CBOR") { CHECK(json::from_cbor(json::to_cbor(document())) == document()); }
  SUBCASE("MessagePack") { CHECK(json::from_msgpack(json::to_msgpack(document())) == document()); }
}

TEST_CASE("a patch leads from one document to the other") {
  auto records = document()["records"].get<std::vector<Record>>();
  std::sort(records.begin(), records.end(), [](auto &a, auto &b) { return a.score < b.score; });
  json sorted = document();
  sorted["records"] = records;
  json patch = json::diff(document(), sorted);
  MESSAGE(patch.size(), " steps, and the least record is ", sorted["records"][0].dump());
  CHECK(document().patch(patch) == sorted);
  CHECK(json::parse("[0.1, 3e2]")[0].get<double>() == doctest::Approx(0.1));
}

TEST_CASE("each misuse throws its own type") {
  CHECK_THROWS_AS(document().at("missing"), json::out_of_range);
  CHECK_THROWS_AS(document()["none"].get<Record>(), json::type_error);
  CHECK_THROWS_AS(document().at(json::json_pointer("/records/01")), json::parse_error);
  CHECK_THROWS_WITH(json("\xff").dump(), doctest::Contains("invalid UTF-8 byte"));
  CHECK_THROWS_AS(json::parse("1e999").dump(), std::exception);
}

TEST_CASE("no beginning of a document parses") {
  std::string text = document()["records"][0].dump();
  size_t positions = 0;
  for (long i = 0; i < record_count; i++) {
    try {
      FAIL(json::parse(text.substr(0, i % text.size())).dump());
    } catch (const json::parse_error &error) {
      positions += error.byte;
    }
  }
  MESSAGE("the positions add up to ", positions);
}

TEST_CASE("a failed requirement ends its case" * doctest::should_fail()) {
  INFO("with ", record_count, " records");
  CHECK(1.5L * record_count == 0.25L);
  REQUIRE(document().size() == 0);
  MESSAGE("not reached");
}

TEST_CASE("an exception ends its case" * doctest::should_fail()) {
  MESSAGE(json::parse(R"({"open": [1, 2)").dump());
}

int main(int argc, char **argv) {
  record_count = size_argument(argc, argv);
  doctest::Context context;
  context.setOption("no-colors", true);
  return context.run();
}
