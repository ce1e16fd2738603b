// What the AWS variables and shared files say.
#pragma once

#include <initializer_list>
#include <string>

#include "shared_files.hpp"

namespace tenon::storage::s3 {

/// The first that is not empty.
std::string first_of(std::initializer_list<std::string> values);

/// The files as they are now. Everything throws `Code::bad_parameter`, and quotes no value from them.
class Profiles {
 public:
  /// `name` is that of `storage_s3_profile`, or empty.
  explicit Profiles(const std::string& name);

  [[nodiscard]] const std::string& chosen() const { return chosen_; }
  /// What the credentials file says, or else the config file. Throws if neither has that profile.
  [[nodiscard]] Section settings(const std::string& name) const;
  /// Keys are never mixed from both.
  [[nodiscard]] Section in_credentials_file(const std::string& name) const;
  [[nodiscard]] Section in_config_file(const std::string& name) const;
  /// For messages.
  [[nodiscard]] std::string describe(const std::string& name) const;

  [[nodiscard]] std::string region() const;
  /// Of "s3" or "sts", unless one is `chosen`. Empty means AWS's own.
  [[nodiscard]] std::string endpoint(const std::string& service, const std::string& chosen = {}) const;
  [[nodiscard]] std::string ca_file() const;

 private:
  /// By its variable, or else in the chosen profile.
  [[nodiscard]] bool is_on(const std::string& name) const;
  [[nodiscard]] std::string named_endpoint(const std::string& service) const;

  std::string credentials_path_;
  std::string config_path_;
  std::string chosen_;
  Sections credentials_;
  Sections config_;
};

/// "https://sts.eu-west-1.amazonaws.com". Throws a `http::Failure` for what is no region's name.
std::string usual_endpoint(const std::string& service, const std::string& region);

}  // namespace tenon::storage::s3
