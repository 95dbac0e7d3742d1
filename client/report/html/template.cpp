#include "client/report/html/template.h"

#include <map>
#include <stdexcept>

namespace pcqa::report {

namespace mustache = kainjow::mustache;

// mustache::data has only const accessors, for members that are not const.
TemplateValue::TemplateValue(std::string text) : data_(mustache::data::type::string) {
  const_cast<std::string&>(data_.string_value()) = std::move(text);
}

TemplateValue::TemplateValue(TemplateObject object) : data_(std::move(object.data_)) {}

TemplateValue::TemplateValue(TemplateList list) : data_(mustache::data::type::list) {
  auto& items = const_cast<mustache::list&>(data_.list_value());
  items.reserve(list.size());
  for (TemplateValue& item : list) items.push_back(std::move(item.data_));
}

void TemplateObject::set_fields(std::initializer_list<Field> fields) {
  for (const Field& field : fields) data_[field.name] = std::move(field.value.data_);
}

std::string render_template(const std::string& name, const TemplateObject& object) {
  thread_local std::map<std::string, mustache::mustache> templates;
  auto entry = templates.find(name);
  if (entry == templates.end()) {
    entry = templates.emplace(name, std::string(get_embedded_file(name + ".mustache"))).first;
  }
  if (!entry->second.is_valid()) {
    throw std::logic_error(name + ": " + entry->second.error_message());
  }
  // Room for the markup after a large fragment avoids another copy of it.
  constexpr std::size_t kSpareBytes = 512;
  std::string html;
  const mustache::mustache::render_handler append_line = [&](const std::string& line) {
    if (html.capacity() < html.size() + line.size())
      html.reserve(html.size() + line.size() + kSpareBytes);
    html += line;
  };
  entry->second.render(object.data(), append_line);
  return html;
}

}  // namespace pcqa::report
