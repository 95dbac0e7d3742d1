#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "client/csv/reader.h"
#include "client/csv/writer.h"

namespace pcqa::csv {
namespace {

using Cells = std::vector<std::string>;
using Values = std::vector<std::pair<std::string, double>>;
using testing::HasSubstr;
using testing::ThrowsMessage;

// The name and the value of each row.
Values read_values(const std::string& text) {
  Reader reader("t.csv", text, {"name", "value"});
  Values values;
  for (Row row; reader.read_row(row);) {
    values.emplace_back(row.cells[reader.require_column("name")],
                        reader.get_number(row, reader.require_column("value")).value());
  }
  return values;
}

TEST(Csv, PassesTheConformanceCases) {
  const auto cases = nlohmann::json::parse(std::ifstream(PCQA_CSV_CASES));
  ASSERT_FALSE(cases.empty());
  for (const nlohmann::json& test_case : cases) {
    SCOPED_TRACE(test_case["name"]);
    const std::string text = test_case.contains("hex")
                                 ? absl::HexStringToBytes(test_case["hex"].get<std::string>())
                                 : test_case["text"].get<std::string>();
    if (test_case.contains("error") || test_case.contains("may_refuse")) {
      EXPECT_THROW(read_values(text), CsvError);
    } else {
      EXPECT_EQ(read_values(text), test_case["rows"].get<Values>());
    }
  }
}

TEST(Csv, PrefersTheHeaderWithMoreExpectedColumns) {
  EXPECT_EQ(read_values("name,of the author\n\nvalue,name\n1.5,a\n"), (Values{{"a", 1.5}}));
}

TEST(Csv, MatchesNamesInAnyCaseAndNormalisationForm) {
  EXPECT_EQ(normalize_name(" CAFE\u0301 "), normalize_name("caf\u00e9"));
  EXPECT_NE(normalize_name("cafe"), normalize_name("caf\u00e9"));
  EXPECT_EQ(normalize_name("Caf\xe9"), "caf\xe9");
}

TEST(Csv, TakesNoRowOfDataForTheHeader) {
  for (const char* row : {"reference,distorted,,", "reference,distorted,reference"}) {
    Reader reader("t.csv", std::string("reference,distorted,codec\na,b,c\n") + row,
                  {"reference", "distorted"});
    EXPECT_EQ(reader.columns(), (Cells{"reference", "distorted", "codec"})) << row;
  }
}

TEST(Csv, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"name;value\n\na;1,234\n",
       "t.csv, line 3: value is \"1,234\", which may mean 1234 or 1.234"},
      {"name;value\na;1.234\nb;0,5\nc;0.5\n", "line 2: value is \"1.234\", which may mean"},
      {"name,value\n\"a\nb\",1\nc,about 3\n",
       "line 4: value is \"about 3\", which is not a number"},
      {"name,value\na,12.34.5\n", "not a number"},
      {"name,value\na,1,5\n", "line 2: 3 cells under 2 headings"},
      {"name,value\n\"a,1\n", "line 2: a quote is never closed"},
      {"name,value,Value\na,1,2\n", "two columns are named \"value\""},
      {"name,size\na,1\n", "no column \"value\""},
      {"a,1\n", "no header row"},
      {"", "empty"},
      {std::string("n\0a\0m\0e\0", 8), "CSV UTF-8"},
  };
  for (const auto& error_case : cases) {
    EXPECT_THAT([&] { read_values(error_case.first); },
                ThrowsMessage<CsvError>(HasSubstr(error_case.second)));
  }
}

TEST(Csv, KeepsFormulasAsTextAndNumbersAsNumbers) {
  RowWriter row;
  row.add_text("=1+1")
      .add_text("-3")
      .add_text("'a")
      .add_text("a;=b")
      .add_cell("-3")
      .add_cell("-3+2")
      .add_cell("+inf");
  row.add_number(-0.25).add_number(1e6).add_number(NAN).add_number(INFINITY);
  EXPECT_EQ(row.finish_row(), "'=1+1,'-3,''a,\"a;=b\",-3,'-3+2,'+inf,-0.25,1000000,,Infinity\n");
}

RC_GTEST_PROP(Csv, ReadsBackWhatItWrote, (double number)) {
  const auto character = rc::gen::elementOf(std::string("a1 =+-@'\",;\t\r\n\xc2\xa0"));
  const auto text = *rc::gen::container<std::string>(character);
  RowWriter writer;
  std::string file = writer.add_text("name").add_text("value").finish_row();
  file += writer.add_text(text).add_number(number).finish_row();
  RC_ASSERT(read_values(file).at(0) == std::make_pair(text, number));
}

}  // namespace
}  // namespace pcqa::csv
