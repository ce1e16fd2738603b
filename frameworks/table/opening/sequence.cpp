#include "frameworks/table/opening/sequence.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>

#include "frameworks/table/opening/part_number.hpp"

namespace tenon::table {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool starts_with_any(std::string_view text, std::string_view set) { return text.find_first_of(set) == 0; }

std::string_view stem_of(std::string_view name) { return name.substr(0, name.rfind('.')); }

bool names_a_part(const std::string& word) {
  return word == "part" || word == "shard" || word == "rank" || word == "chunk";
}

[[noreturn]] void refuse_pair(std::string_view one, std::string_view other, std::string_view verdict) {
  refuse(fmt::format("'{}' and '{}' {}", sdk::printable(one), sdk::printable(other), verdict));
}

[[noreturn]] void refuse_gap(std::string_view before, std::string_view after) {
  refuse(fmt::format("a gap: '{}' is followed by '{}'", sdk::printable(before), sdk::printable(after)));
}

[[noreturn]] void refuse_start(std::string_view first) {
  refuse(fmt::format("a gap: the parts before '{}' are missing", sdk::printable(first)));
}

/// A name, and how far it has been read.
struct Cursor {
  std::string_view name;
  std::size_t at = 0;

  [[nodiscard]] std::string_view rest() const { return name.substr(at); }
  /// Up to the next directory.
  [[nodiscard]] std::string_view segment() const { return {rest().begin(), std::ranges::find(rest(), '/')}; }
  /// The last word that has been read, in lower case: "part" in "part-", and "v" in "x_v".
  [[nodiscard]] std::string word() const {
    const std::string_view read = name.substr(0, name.substr(0, at).find_last_of(letters) + 1);
    return at - read.size() > 1 ? "" : sdk::lower(read.substr(read.find_last_not_of(letters) + 1));
  }
};

/// Names that agree in all that has been read.
using Group = std::span<Cursor>;

struct Part {
  std::string_view name;
  PartNumber number;
};

/// One place for a number in the names. In "rank1-part3" there are two, and the second has a run for each rank.
struct Field {
  std::vector<std::vector<Part>> runs;
  bool is_counter = false;  ///< It numbers the parts, and is not just the 50 in "resnet50".
  bool is_padded = false;
};

/// As in "part-1 (1).npy".
bool has_copy_number(std::string_view name) {
  const std::size_t close = name.rfind(')');
  const std::size_t open = name.rfind('(', close);
  return close != npos && open != npos && close - open <= 3 &&
         sdk::to_number<unsigned>(name.substr(open + 1, close - open - 1));
}

/// The marks of browsers, file managers, editors and writers that have not finished.
bool is_marked_as_stray(std::string_view name) {
  constexpr std::array marks{".tmp",  "_tmp",  "-tmp",  ".temp", ".part",     ".partial",    ".bak",        ".old",
                             ".orig", " copy", "_copy", "~",     ".download", ".crdownload", ".incomplete", "_old"};
  const std::string lowered = sdk::lower(name) + '.';
  const auto has = [&](const std::string& text) { return lowered.find(text) != npos; };
  return has_copy_number(name) || has("copy of ") ||
         std::ranges::any_of(marks, [&](const std::string& mark) { return has(mark + '.') || has(mark + '/'); });
}

void refuse_strays(std::span<const std::string> names, std::string_view pattern) {
  const std::size_t typed = std::max<std::size_t>(pattern.find('*'), 1) - 1;
  const auto is_stray = [&](std::string_view name) {
    return is_marked_as_stray(name.substr(std::min(typed, name.size())));
  };
  const auto stray = std::ranges::find_if(names, is_stray);
  if (stray != names.end() && !is_stray(pattern) && (names.size() == 1 || !std::ranges::all_of(names, is_stray))) {
    refuse(fmt::format("'{}' is named as a copy or an unfinished file is", sdk::printable(*stray)));
  }
}

/// What follows the number is the same in all parts, or else is each part's own, as a checksum is. A tag that only some
/// share is that of one save. Where `is_last` is false another counter follows, so only a hash counts as a tag.
void refuse_mixed_tags(Group group, bool is_last) {
  constexpr std::size_t longest_size = 7;
  const auto tag_of = [is_last](const Cursor& it) {
    const std::string_view tag = stem_of(it.segment()).substr(starts_with_any(stem_of(it.segment()), "-_. ") ? 1 : 0);
    const bool is_size = tag.size() <= longest_size && tag.find_first_not_of(digits) == npos;
    const std::string_view hash = tag.substr(0, hex_word_length(tag));
    return is_size ? "" : is_last ? tag : hash.find_first_of(letters) != npos ? hash : "";
  };
  const auto is_bare = [](const Cursor& it) { return stem_of(it.segment()).empty(); };
  std::map<std::string_view, std::size_t> tags;
  for (const Cursor& it : group) {
    if (is_bare(it) != is_bare(group.front())) {
      refuse_pair(group.front().name, it.name, "are not named alike, so one is a stray or of another save");
    }
    ++tags[tag_of(it)];
  }
  const auto shared = std::ranges::find_if(tags, [](const auto& it) { return it.second > 1; });
  if (tags.size() > 1 && shared != tags.end()) {
    const auto has_it = [&](const Cursor& it) { return tag_of(it) == shared->first; };
    refuse_pair(std::ranges::find_if(group, has_it)->name, std::ranges::find_if_not(group, has_it)->name,
                "are of different saves");
  }
}

/// Whether it ends as only a part does, as in "host-0", "host_rank2" or "host-007".
bool ends_in_counter(const Cursor& label) {
  const std::size_t end = label.at + stem_of(label.segment()).size();
  const Cursor number{label.name, label.name.substr(0, end).find_last_not_of(digits) + 1};
  const bool is_apart = number.at != 0 && starts_with_any(label.name.substr(number.at - 1), "-_. ");
  return number.at < end && (names_a_part(number.word()) || (is_apart && number.rest().starts_with('0')));
}

/// "feat" for "feat 2", "feat-1" and "feat_v2".
std::string_view without_number(std::string_view stem) {
  const std::string_view text = stem.substr(0, stem.find_last_not_of(digits) + 1);
  return text == stem ? stem : text.substr(0, text.find_last_not_of("-_ v") + 1);
}

/// Among names that are not numbered alike, none may be a numbered part.
void refuse_numbered_among(Group group) {
  std::set<std::string_view> stems;
  std::ranges::transform(group, std::inserter(stems, stems.end()), stem_of, &Cursor::segment);
  std::set<std::string_view> prefixes;
  for (const Cursor& it : group) {
    const std::string_view text = it.segment();
    const std::size_t start = text.find_first_of(digits);
    bool is_part = ends_in_counter(it);
    if (start != npos && hex_word_length(text) == 0) {
      const PartNumber number = read_numbers(std::array{text.substr(start)}, false).front();
      const std::string_view original = without_number(stem_of(text));
      is_part |= !starts_with_any(text.substr(start + number.text.size()), letters) &&
                 (number.count || (start == 0 && number.value <= 1) || !prefixes.insert(text.substr(0, start)).second ||
                  (original != stem_of(text) && stems.contains(original)));
    }
    if (is_part) {
      const auto other = std::ranges::find_if(group, [&](const Cursor& one) {
        return without_number(stem_of(one.segment())) != without_number(stem_of(text));
      });
      refuse_pair(it.name, (other != group.end() ? *other : group[&it == group.data() ? 1 : 0]).name,
                  "are not parts of one sequence");
    }
  }
}

/// As in "part_a" and "part_b", or in "xaa" and "xab" from `split`.
void refuse_gaps_in_letters(Group group, Extent extent) {
  constexpr std::size_t alphabet = 26;
  const std::string_view first = stem_of(group.front().name);
  const bool is_single = !first.empty() && names_a_part(Cursor{first, first.size() - 1}.word());
  const std::size_t width = is_single ? 1 : 2;
  std::vector<std::size_t> values;
  for (const Cursor& it : group) {
    const std::string_view stem = stem_of(it.name);
    if (stem.size() != first.size() || stem.size() - (stem.rfind('/') + 1) <= width || it.at + width < stem.size() ||
        stem.substr(stem.size() - width).find_first_not_of(letters.substr(0, alphabet)) != npos) {
      return;
    }
    values.push_back((is_single ? 0 : letters.find(stem[stem.size() - 2]) * alphabet) + letters.find(stem.back()));
  }
  const bool is_dense = values.size() > 2 && values.back() - values.front() <= values.size();
  if (values.front() != 0 && (is_single || is_dense) && values.front() < alphabet && extent == Extent::whole) {
    refuse_start(group.front().name);
  }
  for (std::size_t i = 1; values.front() == 0 && i < values.size(); ++i) {
    if (values[i] != i) {
      refuse_gap(group[i - 1].name, group[i].name);
    }
  }
}

/// Parts that follow each other from one start.
void require_run(std::span<const Part> run, Extent extent) {
  const Part& first = run.front();
  const auto padded = std::ranges::find_if(run, &PartNumber::is_padded, &Part::number);
  for (const Part& it : run) {
    if (it.number.count != first.number.count) {
      refuse_pair(first.name, it.name, "state different numbers of parts, so they are of different saves");
    }
    const std::size_t width = padded == run.end() ? 0 : padded->number.width();
    if (it.number.is_padded() ? it.number.width() != width : it.number.width() < width) {
      refuse_pair(padded->name, it.name, "are padded differently, so they are of different saves");
    }
  }
  // Ranges all include their ends, or none does.
  const bool touches = run.size() > 1 && run[1].number.value == first.number.end;
  const auto is_apart = [touches](const PartNumber& one, const PartNumber& next) {
    return !next.follows(one) || (next.value == one.end) != touches;
  };
  const auto gap = std::ranges::adjacent_find(run, is_apart, &Part::number);
  if (gap != run.end()) {
    refuse_gap(gap->name, std::next(gap)->name);
  }
  if (const auto count = first.number.count; extent == Extent::whole && count && *count != run.size()) {
    refuse(fmt::format("{}{} of {} parts are there, from '{}' to '{}'", *count > run.size() ? "a gap: only " : "",
                       run.size(), *count, sdk::printable(first.name), sdk::printable(run.back().name)));
  }
}

/// Its runs all start at the same 0 or 1, or else each goes on where the last one ended.
void require_complete(Field field, Extent extent) {
  auto& runs = field.runs;
  const PartNumber first = runs.front().front().number;
  if (runs.size() > 1 && !first.is_date && runs[1].front().number.follows(runs[0].back().number)) {
    std::for_each(runs.begin() + 1, runs.end(), [&](auto& it) { runs[0].insert(runs[0].end(), it.begin(), it.end()); });
    runs.resize(1);
  }
  const std::uint64_t start =
      std::ranges::min(runs, {}, [](auto& it) { return it.front().number.value; }).front().number.value;
  for (const std::vector<Part>& run : runs) {
    require_run(run, extent);
    if (extent == Extent::whole && !first.is_date && run.front().number.value > std::min<std::uint64_t>(start, 1)) {
      refuse_start(run.front().name);
    }
  }
}

/// Reads all names side by side, and splits them into groups wherever they differ.
class Sequence {
 public:
  Sequence(std::string_view pattern, Extent extent) : pattern_(pattern), extent_(extent) {}

  /// `is_numbered` says that this segment of the names has had a counter.
  void read(Group group, bool is_numbered) {
    while (std::ranges::any_of(group, [](const Cursor& it) { return !it.rest().empty(); })) {
      const std::size_t hash = hash_length(group);
      if (hash == 0 && is_at_number(group)) {
        const std::vector<Group> groups = take_numbers(group, is_numbered);
        if (groups.size() > 1) {
          refuse_mixed_tags(group, groups.size() == group.size());
          std::ranges::for_each(groups, [this](Group it) { read(it, true); });
          return;
        }
        continue;
      }
      const std::string_view next = group.front().rest().substr(0, std::max<std::size_t>(hash, 1));
      if (next.empty() || !std::ranges::all_of(group, [&](const Cursor& it) { return it.rest().starts_with(next); })) {
        read_labels(group, is_numbered);
        return;
      }
      is_numbered &= next != "/";
      std::ranges::for_each(group, [&](Cursor& it) { it.at += next.size(); });
    }
  }

  void require_complete_fields() const {
    const bool has_counter = std::ranges::any_of(fields_, [](const auto& it) { return it.second.is_counter; });
    for (const auto& [place, field] : fields_) {
      if (field.is_counter || (field.is_padded && !has_counter)) {
        require_complete(field, extent_);
      }
    }
  }

 private:
  static std::size_t hash_length(Group group) {
    const Cursor& first = group.front();
    const bool starts_word = first.at == 0 || std::isalnum(static_cast<unsigned char>(first.name[first.at - 1])) == 0;
    const std::size_t length = starts_word ? hex_word_length(first.rest()) : 0;
    const auto is_as_long = [=](const Cursor& it) { return hex_word_length(it.rest()) == length; };
    const auto mixes = [=](const Cursor& it) {  // "d00001" is a counter.
      return it.rest().substr(0, length).find_first_of(letters, it.rest().find_first_of(digits)) != npos;
    };
    return length != 0 && std::ranges::all_of(group, is_as_long) && std::ranges::any_of(group, mixes) ? length : 0;
  }

  /// Not at "3d" beside "7up".
  static bool is_at_number(Group group) {
    const auto letter_after = [](const Cursor& it) {
      const std::string_view after = it.rest().substr(std::min(it.rest().find_first_not_of(digits), it.rest().size()));
      return starts_with_any(after, letters) ? after.front() : '\0';
    };
    return std::ranges::all_of(group, [&](const Cursor& it) {
      return starts_with_any(it.rest(), digits) && letter_after(it) == letter_after(group.front());
    });
  }

  /// Returns the names that share each number.
  std::vector<Group> take_numbers(Group group, bool& is_numbered) {
    const Cursor start = group.front();
    std::vector<std::string_view> rests;
    std::ranges::transform(group, std::back_inserter(rests), &Cursor::rest);
    const std::vector<PartNumber> numbers = read_numbers(rests, !names_a_part(start.word()));
    std::vector<Group> groups;
    std::vector<Part> run;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i == 0 || numbers[i].text != numbers[i - 1].text) {
        groups.push_back(group.subspan(i, 0));
        run.push_back({group[i].name, numbers[i]});
      }
      groups.back() = {groups.back().data(), groups.back().size() + 1};
      group[i].at += numbers[i].text.size();
    }
    if (run.size() > 1 && counts_versions(start.word())) {
      refuse_pair(run[0].name, run[1].name, "are named as versions of one table, not as its parts");
    }
    if (run.size() > 1 && is_date_with_year_last(start.rest())) {
      refuse_pair(run[0].name, run[1].name, "have dates with the year last, which do not sort by time");
    }
    const PartNumber& number = numbers.front();
    const bool is_open = !number.is_date && !is_typed(start, number);
    const bool is_counter = run.size() > 1 || (is_open && (number.count || is_for_counter(start, number)));
    Field& field = fields_[place_of(start)];
    field.runs.push_back(std::move(run));
    field.is_counter |= is_counter;
    field.is_padded |= is_open && number.is_padded();
    is_numbered |= is_counter;
    return groups;
  }

  void read_labels(Group group, bool is_numbered) {
    std::vector<Cursor> labels;
    std::ranges::unique_copy(group, std::back_inserter(labels), {}, &Cursor::segment);
    if (labels.size() > 1) {
      if (is_numbered) {
        refuse_pair(labels[0].name, labels[1].name, "have the same number, so one is a stray or of another save");
      }
      refuse_numbered_among(labels);
      refuse_gaps_in_letters(labels, extent_);
    }
    for (const Cursor& label : labels) {
      const auto end = std::ranges::find_if(group, [&](const Cursor& it) { return it.segment() != label.segment(); });
      const Group same(group.begin(), end);
      group = group.subspan(same.size());
      std::ranges::for_each(same,
                            [&](Cursor& it) { it.at = std::min(it.at + label.segment().size() + 1, it.name.size()); });
      read(same, false);
    }
  }

  /// The directory's depth, and the text of the segment before the number.
  static std::string place_of(const Cursor& start) {
    constexpr std::size_t longest = 256;
    const std::string_view read = start.name.substr(0, start.at).substr(std::max(start.at, longest) - longest);
    std::string place(static_cast<std::size_t>(std::ranges::count(read, '/')), '/');
    std::ranges::copy_if(read.substr(read.rfind('/') + 1), std::back_inserter(place),
                         [](char c) { return digits.find(c) == npos; });
    return place;
  }

  /// Whether the pattern itself has that number, so that the user has asked for no other.
  [[nodiscard]] bool is_typed(const Cursor& start, const PartNumber& number) const {
    const std::size_t star = pattern_.find('*');
    return start.at + number.width() < star || pattern_.find(number.text.substr(0, number.width()), star) != npos;
  }

  /// For a number that is the same in all names.
  [[nodiscard]] bool is_for_counter(const Cursor& start, const PartNumber& number) const {
    const std::size_t star = pattern_.find('*');
    const bool is_at_star = start.at <= star && star <= start.at + number.width();
    const bool is_whole_word = !starts_with_any(start.rest().substr(number.text.size()), letters);
    return (is_at_star && is_whole_word) || names_a_part(start.word());
  }

  /// A user who types the word means to join them.
  [[nodiscard]] bool counts_versions(const std::string& word) const {
    constexpr std::array words{"v",          "ver",  "version", "rev", "epoch", "ckpt",
                               "checkpoint", "step", "iter",    "run", "seed"};
    const std::string typed = sdk::lower(pattern_);
    return std::ranges::count(words, word) != 0 &&
           std::ranges::none_of(std::array{"*", "-*", "_*", ".*"},
                                [&](auto star) { return typed.find(word + star) != npos; });
  }

  std::string_view pattern_;
  Extent extent_;
  std::map<std::string, Field> fields_;
};

}  // namespace

void require_sequence(std::span<const std::string> names, std::string_view pattern, Extent extent) {
  refuse_strays(names, pattern);
  std::vector<Cursor> cursors;
  std::ranges::transform(names, std::back_inserter(cursors), [](std::string_view name) { return Cursor{name}; });
  Sequence sequence(pattern, extent);
  sequence.read(cursors, false);
  sequence.require_complete_fields();
}

}  // namespace tenon::table
