#pragma once

#include <initializer_list>
#include <kainjow/mustache.hpp>
#include <string>
#include <string_view>
#include <vector>

// The page's markup is in templates/. Only variables whose names end in `html` are not escaped.
// These types fill Mustache's data by moving. Its own constructors and containers make deep copies,
// which dominate the time of a large report.
namespace pcqa::report {

class TemplateObject;
class TemplateValue;
using TemplateList = std::vector<TemplateValue>;

class TemplateValue {
 public:
  TemplateValue(std::string text);
  TemplateValue(const char* text) : data_(text) {}
  TemplateValue(bool flag) : data_(flag) {}
  TemplateValue(TemplateObject object);
  explicit TemplateValue(TemplateList list);

  TemplateValue(const TemplateValue&) = default;
  TemplateValue(TemplateValue&& other) noexcept : data_(std::move(other.data_)) {}
  TemplateValue& operator=(TemplateValue&& other) noexcept {
    data_ = std::move(other.data_);
    return *this;
  }

 private:
  friend class TemplateObject;
  kainjow::mustache::data data_;
};

class TemplateObject {
 public:
  struct Field {
    Field(const char* field_name, TemplateValue field_value)
        : name(field_name), value(std::move(field_value)) {}
    Field(const char* field_name, TemplateList list) : name(field_name), value(std::move(list)) {}

    const char* name;
    mutable TemplateValue value;  // So that it can be moved out of an initializer list.
  };

  TemplateObject(std::initializer_list<Field> fields) { set_fields(fields); }
  void set_fields(std::initializer_list<Field> fields);

  const kainjow::mustache::data& data() const { return data_; }

 private:
  friend class TemplateValue;
  kainjow::mustache::data data_;
};

// The content of a file in templates/.
std::string_view get_embedded_file(std::string_view file_name);

// Renders templates/NAME.mustache.
std::string render_template(const std::string& name, const TemplateObject& object);

}  // namespace pcqa::report
