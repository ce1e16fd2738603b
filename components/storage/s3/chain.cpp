#include "chain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/http/command.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "profile.hpp"

namespace tenon::storage::s3 {
namespace {

Keys keys_in(Section section, const std::string& origin, Keys::Kind kind = Keys::Kind::in_file) {
  Keys keys{.id = section["aws_access_key_id"],
            .secret = section["aws_secret_access_key"],
            .token = first_of({section["aws_session_token"], section["aws_security_token"]}),
            .origin = origin,
            .kind = kind};
  if (keys.id.empty() != keys.secret.empty()) {
    refuse(fmt::format("{} has an access key's {}", origin, keys.id.empty() ? "secret but no id" : "id but no secret"));
  }
  return keys;
}

Keys from_environment() {
  Section section;
  for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"}) {
    section[sdk::lower(name)] = variable(name);
  }
  return keys_in(section, "the environment", Keys::Kind::fixed);
}

/// Those of the first EC2 tools, and of boto 2.
Keys from_older_files() {
  if (const std::string path = at_home(variable("AWS_CREDENTIAL_FILE")); !path.empty()) {
    Section found = read_sections(path, "")[""];
    if (!found["awsaccesskeyid"].empty()) {
      return keys_in({{"aws_access_key_id", found["awsaccesskeyid"]}, {"aws_secret_access_key", found["awssecretkey"]}},
                     sdk::printable(path));
    }
  }
  const std::string named = variable("BOTO_CONFIG");
  for (const std::string& name :
       named.empty() ? std::vector<std::string>{"/etc/boto.cfg", "~/.boto"} : std::vector{named}) {
    if (Keys keys = keys_in(read_sections(at_home(name))["Credentials"], sdk::printable(name)); !keys.id.empty()) {
      return keys;
    }
  }
  return {};
}

/// The keys of the first source that has any.
Keys first_keys(std::initializer_list<std::function<Keys()>> sources) {
  Keys keys;
  for (const auto& source : sources) {
    if (keys = source(); !keys.id.empty()) {
      break;
    }
  }
  return keys;
}

class Chain {
 public:
  Chain(const Providers& providers, const std::string& profile, std::string region)
      : providers_(&providers), profiles_(profile), region_(std::move(region)), uses_environment_(profile.empty()) {}

  Keys find() {
    const std::string& name = profiles_.chosen();
    const Section settings = profiles_.settings(name);
    Keys keys =
        first_keys({[&] { return uses_environment_ ? from_environment() : Keys(); }, [&] { return from_profile(name); },
                    from_older_files, [&] { return providers_->from_container(); },
                    [&] { return providers_->from_instance(settings); }});
    if (keys.id.empty()) {
      keys.origin = fmt::format("there are no keys in AWS_ACCESS_KEY_ID or in the {}{}", profiles_.describe(name),
                                keys.origin.empty() ? "" : ", and " + keys.origin);
    }
    return keys;
  }

 private:
  Keys from_profile(const std::string& name) {
    const std::string origin = "the " + profiles_.describe(name);
    Section own = profiles_.settings(name);
    const auto has = [&](const char* setting) { return !own[setting].empty(); };
    const bool is_source = !visited_.empty();
    const auto in_credentials_file = [&] { return keys_in(profiles_.in_credentials_file(name), origin); };
    const auto in_config_file = [&] { return keys_in(profiles_.in_config_file(name), origin); };
    // So that a profile with both keys and a role can be its own source.
    if (is_source && has("aws_access_key_id")) {
      return first_keys({in_credentials_file, in_config_file});
    }
    if (has("role_arn") && !has("web_identity_token_file")) {
      return has("mfa_serial") ? from_aws_command(name) : assume_role(name, own);
    }
    if (Keys keys = from_web_identity(own, origin, uses_environment_ && !is_source); !keys.id.empty()) {
      return keys;
    }
    if (has("sso_account_id") || has("sso_role_name") || has("login_session")) {
      return from_aws_command(name);
    }
    const auto from_process = [&] {
      return has("credential_process") ? run_process(own["credential_process"], origin) : Keys();
    };
    Keys keys = first_keys({in_credentials_file, from_process, in_config_file});
    if (keys.id.empty() && (has("sso_session") || has("sso_start_url"))) {
      refuse(origin + " uses SSO, but has no sso_account_id and sso_role_name");
    }
    return keys;
  }

  [[nodiscard]] Keys run_process(const std::string& line, const std::string& origin) const {
    std::vector<std::string> words;
    try {
      words = http::split_command(line);
    } catch (const Error& error) {
      refuse(fmt::format("the credential_process of {}: {}", origin, error.what()));
    }
    words.front() = at_home(words.front());
    return providers_->from_command(words, "the credential_process of " + origin);
  }

  [[nodiscard]] Keys from_aws_command(const std::string& name) const {
    return providers_->from_command(
        {"aws", "configure", "export-credentials", "--profile", name, "--format", "process"},
        "the aws command, for the profile " + sdk::quote(name));
  }

  Keys assume_role(const std::string& name, Section own) {
    const std::string origin = "the " + profiles_.describe(name);
    if (std::ranges::count(visited_, name) != 0) {
      refuse(fmt::format("{} is its own source_profile in the end, and has no keys", origin));
    }
    visited_.push_back(name);
    const std::string kind = sdk::lower(own["credential_source"]);
    const std::string profile = own["source_profile"];
    if (kind.empty() == profile.empty()) {
      refuse(origin + " has a role_arn, and so needs one of source_profile and credential_source");
    }
    Keys source;
    if (kind.empty()) {
      source = from_profile(profile);
    } else if (kind == "environment") {
      source = from_environment();
    } else if (kind == "ecscontainer") {
      source = providers_->from_container();
    } else if (kind == "ec2instancemetadata") {
      source = providers_->from_instance(own);
    } else {
      refuse(
          fmt::format("the credential_source of {} must be Environment, EcsContainer or Ec2InstanceMetadata", origin));
    }
    if (source.id.empty()) {
      refuse(fmt::format("the {} of {} gives no keys", kind.empty() ? "source_profile" : "credential_source", origin));
    }
    return ask_sts({{"Action", "AssumeRole"}, {"ExternalId", own["external_id"]}}, own, source);
  }

  [[nodiscard]] Keys from_web_identity(Section own, const std::string& origin, bool uses_environment) const {
    for (const char* const name : {"web_identity_token_file", "role_arn", "role_session_name"}) {
      own[name] = first_of({uses_environment ? variable(("AWS_" + sdk::upper(name)).c_str()) : "", own[name]});
    }
    if (own["web_identity_token_file"].empty()) {
      return {};
    }
    if (own["role_arn"].empty()) {
      refuse("a web identity's token needs AWS_ROLE_ARN, or a role_arn in " + origin);
    }
    return ask_sts(
        {{"Action", "AssumeRoleWithWebIdentity"}, {"WebIdentityToken", read_token(own["web_identity_token_file"])}},
        own, {});
  }

  [[nodiscard]] Keys ask_sts(http::Query form, Section own, const Keys& source) const {
    form.insert({{"Version", "2011-06-15"},
                 {"RoleArn", own["role_arn"]},
                 {"RoleSessionName", first_of({own["role_session_name"], "tenon-" + sdk::random_hex(8)})},
                 {"DurationSeconds", own["duration_seconds"]}});
    std::erase_if(form, [](const auto& it) { return it.second.empty(); });
    const std::string region = first_of({region_, profiles_.region(), "us-east-1"});
    const std::string named = profiles_.endpoint("sts");
    return providers_->from_sts({named.empty() ? usual_endpoint("sts", region) : named, region}, form, source);
  }

  const Providers* providers_;
  Profiles profiles_;
  std::string region_;
  bool uses_environment_;
  std::vector<std::string> visited_;  // Those whose role is being assumed.
};

}  // namespace

Keys find_keys(const Providers& providers, const std::string& profile, const std::string& region) {
  return Chain(providers, profile, region).find();
}

}  // namespace tenon::storage::s3
