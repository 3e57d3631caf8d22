#include "pprof_message.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "scorch/base/error.h"
#include "scorch/importers/pprof.h"
#include "scorch/profile/pprof_fields.h"

namespace scorch::importers::pprof {
namespace {

using namespace scorch::pprof;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

[[noreturn]] void fail_damaged() { fail("this pprof file is damaged or cut short\nget it again"); }

// protozero only asserts that a field has the type that is asked for.
uint64_t number_in(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::varint) fail_damaged();
  return field.get_uint64();
}

std::string_view bytes_in(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::length_delimited) fail_damaged();
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

// Writers may pack a list or repeat the field.
void append_numbers(pbf_reader& field, std::vector<uint64_t>& numbers) {
  if (field.wire_type() != pbf_wire_type::length_delimited) return numbers.push_back(number_in(field));
  for (const uint64_t number : field.get_packed_uint64()) numbers.push_back(number);
}

struct NumberField {
  uint32_t tag;
  uint64_t* value;
};

// `read_other` returns false for a field that it leaves unread.
template <class ReadOther>
void read_fields(std::string_view bytes, std::initializer_list<NumberField> numbers, ReadOther read_other) {
  try {
    for (pbf_reader field(bytes.data(), bytes.size()); field.next();) {
      const auto* known = std::find_if(numbers.begin(), numbers.end(),
                                       [&](const NumberField& number) { return number.tag == field.tag(); });
      if (known != numbers.end())
        *known->value = number_in(field);
      else if (!read_other(field))
        field.skip();
    }
  } catch (const protozero::exception&) {
    fail_damaged();
  }
}

void read_numbers(pbf_reader& field, std::initializer_list<NumberField> numbers) {
  read_fields(bytes_in(field), numbers, [](pbf_reader&) { return false; });
}

void read_part(pbf_reader& field, ValueType& to) {
  read_numbers(field, {{ValueTypeField::Type, &to.type}, {ValueTypeField::Unit, &to.unit}});
}

void read_part(pbf_reader& field, Mapping& to) {
  read_numbers(
      field,
      {{MappingField::Id, &to.id}, {MappingField::File, &to.file}, {MappingField::BuildId, &to.build_id}});
}

void read_part(pbf_reader& field, Function& to) {
  read_numbers(field, {{FunctionField::Id, &to.id},
                       {FunctionField::Name, &to.name},
                       {FunctionField::SystemName, &to.system_name},
                       {FunctionField::File, &to.file}});
}

void read_part(pbf_reader& field, Location& to) {
  read_fields(bytes_in(field),
              {{LocationField::Id, &to.id},
               {LocationField::Mapping, &to.mapping},
               {LocationField::Address, &to.address}},
              [&](pbf_reader& inner) {
                if (inner.tag() != LocationField::Line) return false;
                Line& line = to.lines.emplace_back();
                read_numbers(inner, {{LineField::Function, &line.function}, {LineField::Line, &line.line}});
                return true;
              });
}

}  // namespace

Message decode(std::string_view bytes) {
  Message message;
  const auto read_table = [&](pbf_reader& field) {
    switch (field.tag()) {
      case ProfileField::SampleType:
        return read_part(field, message.sample_types.emplace_back()), true;
      case ProfileField::Sample:
        return message.samples.push_back(bytes_in(field)), true;
      case ProfileField::Mapping:
        return read_part(field, message.mappings.emplace_back()), true;
      case ProfileField::Location:
        return read_part(field, message.locations.emplace_back()), true;
      case ProfileField::Function:
        return read_part(field, message.functions.emplace_back()), true;
      case ProfileField::StringTable:
        return message.strings.push_back(bytes_in(field)), true;
      case ProfileField::PeriodType:
        return read_part(field, message.period_type), true;
      default:
        return false;
    }
  };
  read_fields(bytes,
              {{ProfileField::Time, &message.time_ns},
               {ProfileField::Duration, &message.duration_ns},
               {ProfileField::Period, &message.period},
               {ProfileField::DefaultSampleType, &message.default_sample_type}},
              read_table);
  if (message.sample_types.empty() || message.strings.empty()) fail_damaged();
  return message;
}

void decode_sample(std::string_view bytes, Sample& sample) {
  sample.locations.clear();
  sample.values.clear();
  sample.labels.clear();
  read_fields(bytes, {}, [&](pbf_reader& field) {
    if (field.tag() == SampleField::Locations) append_numbers(field, sample.locations);
    if (field.tag() == SampleField::Values) append_numbers(field, sample.values);
    if (field.tag() == SampleField::Label) {
      Label& to = sample.labels.emplace_back();
      read_numbers(
          field,
          {{LabelField::Key, &to.key}, {LabelField::Text, &to.text}, {LabelField::Number, &to.number}});
    }
    return field.tag() <= SampleField::Label;
  });
}

}  // namespace scorch::importers::pprof

bool scorch::importers::is_pprof(Bytes start) {
  using Field = scorch::pprof::ProfileField;
  // Text can pass for a few fields, but every sample type and table row has this byte: field 1, a number.
  constexpr char kFirstNumberField = 0x08;
  constexpr size_t kLeastFields = 2;
  const std::string_view bytes = as_text(start);
  size_t fields = 0;
  try {
    for (protozero::pbf_reader field(bytes.data(), bytes.size()); field.next(); ++fields) {
      const bool is_table = field.tag() <= Field::StringTable || field.tag() == Field::PeriodType;
      const auto wanted =
          is_table ? protozero::pbf_wire_type::length_delimited : protozero::pbf_wire_type::varint;
      if (field.tag() <= Field::Period && field.wire_type() != wanted) return false;
      if (fields < kLeastFields && field.tag() > Field::DefaultSampleType) return false;
      field.skip();
    }
  } catch (const protozero::end_of_buffer_exception&) {
    // Only the start was given.
  } catch (const protozero::exception&) {
    return false;
  }
  return fields >= kLeastFields && bytes.find(kFirstNumberField) != bytes.npos;
}
