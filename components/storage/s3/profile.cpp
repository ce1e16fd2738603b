#include "profile.hpp"

#include <fmt/core.h>

#include <tenon/sdk/http/attempts.hpp>
#include <tenon/sdk/http/url.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::s3 {
namespace {

Section section_in(const Sections& sections, const std::string& name) {
  return sections.contains(name) ? sections.at(name) : Section();
}

}  // namespace

std::string first_of(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) {
      return value;
    }
  }
  return {};
}

Profiles::Profiles(const std::string& name)
    : credentials_path_(at_home(first_of({variable("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"}))),
      config_path_(at_home(first_of({variable("AWS_CONFIG_FILE"), "~/.aws/config"}))),
      chosen_(first_of({name, variable("AWS_DEFAULT_PROFILE"), variable("AWS_PROFILE"), "default"})),
      credentials_(read_sections(credentials_path_)),
      config_(read_sections(config_path_)) {}

Section Profiles::in_credentials_file(const std::string& name) const { return section_in(credentials_, name); }

Section Profiles::in_config_file(const std::string& name) const {
  const std::string heading = "profile " + name;
  return section_in(config_, name != "default" || config_.contains(heading) ? heading : name);
}

std::string Profiles::describe(const std::string& name) const {
  return fmt::format("profile {} in {} or {}", sdk::quote(name), sdk::printable(credentials_path_),
                     sdk::printable(config_path_));
}

Section Profiles::settings(const std::string& name) const {
  if (name != "default" && !credentials_.contains(name) && !config_.contains("profile " + name)) {
    std::vector<std::string> known;
    for (const Sections* file : {&credentials_, &config_}) {
      for (const auto& [title, section] : *file) {
        known.push_back(sdk::printable(title.substr(title.starts_with("profile ") ? title.find(' ') + 1 : 0)));
      }
    }
    const std::string hint =
        config_.contains(name) || credentials_.contains("profile " + name)
            ? fmt::format("; its heading must be [profile {0}] in the config file, and [{0}] in the credentials file",
                          sdk::printable(name))
            : sdk::did_you_mean(name, known);
    refuse(fmt::format("there is no {}{}", describe(name), hint));
  }
  Section merged = in_credentials_file(name);
  merged.merge(in_config_file(name));
  return merged;
}

std::string Profiles::region() const {
  return first_of({variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), settings(chosen_)["region"]});
}

bool Profiles::is_on(const std::string& name) const {
  return sdk::lower(first_of({variable(("AWS_" + sdk::upper(name)).c_str()), settings(chosen_)[name]})) == "true";
}

std::string Profiles::endpoint(const std::string& service, const std::string& chosen) const {
  const std::string url = first_of({chosen, named_endpoint(service)});
  if (is_on("use_fips_endpoint") && url.find("fips") == std::string::npos) {
    refuse(fmt::format(
        "AWS_USE_FIPS_ENDPOINT or use_fips_endpoint is set, and Tenon does not choose FIPS endpoints by itself; set "
        "AWS_ENDPOINT_URL_{} to https://{}-fips.REGION.amazonaws.com",
        sdk::upper(service), service));
  }
  return url;
}

std::string Profiles::named_endpoint(const std::string& service) const {
  Section own = settings(chosen_);
  if (is_on("ignore_configured_endpoint_urls")) {
    return {};
  }
  const std::string nested = service + ".endpoint_url";
  return first_of({variable(("AWS_ENDPOINT_URL_" + sdk::upper(service)).c_str()), variable("AWS_ENDPOINT_URL"),
                   section_in(config_, "services " + own["services"])[nested], own[nested], own["endpoint_url"]});
}

std::string Profiles::ca_file() const {
  return at_home(first_of({variable("AWS_CA_BUNDLE"), settings(chosen_)["ca_bundle"]}));
}

std::string usual_endpoint(const std::string& service, const std::string& region) {
  if (http::encode(region) != region) {
    throw http::Failure{.code = Code::bad_parameter, .text = sdk::quote(region) + " is not a region's name"};
  }
  return fmt::format("https://{}.{}.amazonaws.com{}", service, region, region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace tenon::storage::s3
