#include <cstring>
#include <ctime>

#include <tenon/sdk/http/attempts.hpp>
#include <tenon/sdk/http/keys.hpp>

namespace tenon::storage::http {

using namespace std::chrono;

// Not through timegm, whose lock a forked child can inherit held.
std::optional<Time> parse_time(const std::string& iso) {
  std::tm fields{};
  const char* const rest = strptime(iso.c_str(), iso.find('T') == iso.find_first_of("T ") ? "%FT%T" : "%F %T", &fields);
  if (rest == nullptr) {
    return std::nullopt;
  }
  strptime(rest + std::strspn(rest, ".0123456789"), "%z", &fields);
  const sys_days day = year(1900 + fields.tm_year) / (fields.tm_mon + 1) / fields.tm_mday;
  return day + hours(fields.tm_hour) + minutes(fields.tm_min) + seconds(fields.tm_sec - fields.tm_gmtoff);
}

bool ServiceClock::correct(const Response& refusal, Time used) {
  constexpr minutes tolerated(4);  // STS allows 5, and S3 15.
  const auto date = parse_date(refusal.header("date"));
  if (!date || (refusal.status != 400 && refusal.status != 401 && refusal.status != 403) ||
      abs(*date - used) <= tolerated) {
    return false;
  }
  offset_ = *date - local();
  return true;
}

}  // namespace tenon::storage::http
