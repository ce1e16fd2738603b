#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/trace/account.hpp>
#include <tenon/transport/discovery.hpp>

#include "base/launch.hpp"
#include "frameworks/transport/client/client_connection.hpp"
#include "frameworks/transport/launch_servers.hpp"
#include "frameworks/transport/rendezvous.hpp"

namespace tenon::transport {
namespace {

using Judge = std::function<Missing(std::span<const Region>)>;

constexpr std::size_t servers_at_once = 256;
constexpr std::size_t max_notes = 8;
// A host that is gone never answers, so the first looks at it are short.
constexpr Seconds first_look(1);
constexpr Seconds longest_look(10);

/// An announcement counts only if the very server that made it answers.
ClientConnection connect(const Engine& engine, const Announced& announced, Seconds timeout) {
  ClientConnection connection(engine, HostPort::parse(announced.address),
                              {.timeout = std::min(timeout, engine.timeouts.timeout)});
  if (connection.identity().incarnation != announced.incarnation) {
    throw Error(Code::changed, "another server answers there now");
  }
  return connection;
}

bool answers(const Engine& engine, const Announced& announced, Seconds timeout) try {
  connect(engine, announced, timeout);
  return true;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : false;
}

/// Only a refusal shows that a server which was starting is gone. Silence may be a busy node.
bool may_be_starting(const Engine& engine, const Announced& claim) try {
  Socket::connect(engine.threads, HostPort::parse(claim.address), {.timeout = first_look});
  return true;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : error.code() == Code::timed_out;
}

class Discovery {
 public:
  Discovery(const Context& context, std::string name, const Judge& judge)
      : context_(&context), name_(std::move(name)), judge_(&judge) {
    if (directory_.empty()) {
      throw Error(Code::invalid_argument,
                  "it names no server, this program was not started by 'tenon run', and transport_base_rendezvous_dir "
                  "is not set");
    }
    if (engine_->job.empty()) {
      throw Error(Code::invalid_argument, std::string(no_job_cause));
    }
  }

  std::vector<Region> wait() {
    Rendezvous starting(Stage::starting, directory_, engine_->job, name_);
    Rendezvous serving(Stage::serving, directory_, engine_->job, name_);
    const sdk::LongWait wait(engine_->log, "for the servers of", name_);
    const Deadline deadline = engine_->timeouts.deadline();
    sdk::Backoff backoff(Seconds(0.01), Seconds(0.5));
    for (Seconds look = first_look; true; look *= 1.5) {
      // In this order, since a server announces itself before it withdraws its claim.
      std::ranges::copy(starting.newcomers(), std::back_inserter(claims_));
      std::erase_if(claims_, [&](const Announced& claim) { return !starting.has(claim); });
      std::ranges::copy(serving.newcomers(), std::back_inserter(pending_));
      look_at_pending(std::min(look, longest_look));
      drop_those_of_other_steps();
      const Missing lack = check_live_servers();
      if (lack.what.empty() && claims_.empty()) {
        return std::move(regions_);
      }
      const auto is_gone = [this](const Announced& claim) { return !may_be_starting(*engine_, claim); };
      if (lack.what.empty() && std::erase_if(claims_, is_gone) != 0) {
        continue;
      }
      if (Clock::now() >= deadline) {
        throw timed_out(serving, lack);
      }
      backoff.sleep();
    }
  }

  [[nodiscard]] std::vector<std::string> announced() const {
    std::vector<std::string> addresses;
    for (const Announced& it : Rendezvous(Stage::serving, directory_, engine_->job, name_).newcomers()) {
      addresses.push_back(it.address);
    }
    return addresses;
  }

 private:
  void look_at_pending(Seconds timeout) {
    const std::vector<Announced> announced = std::exchange(pending_, {});
    engine_->threads.for_each(announced.size(), servers_at_once,
                              [&](std::size_t i) { look_at(announced[i], timeout); });
  }

  /// Each announcement is read once, so one whose server may yet answer is kept for the next look.
  void look_at(const Announced& announced, Seconds timeout) {
    bool has_answered = false;
    try {
      ClientConnection connection = connect(*engine_, announced, timeout);
      if (step_.empty() || reserve(connection, announced.address)) {
        has_answered = true;
        const Region region = Peer(*context_, announced.address).open(name_);
        const std::scoped_lock lock(mutex_);
        regions_.push_back(region);
      }
    } catch (const Error& error) {
      const bool is_refused = error.native_code() == ECONNREFUSED;
      const bool is_reset = error.native_code() == ECONNRESET || error.native_code() == EPIPE;
      if (error.code() == Code::interrupted || (has_answered && !is_refused && !is_reset)) {
        throw;
      }
      const std::scoped_lock lock(mutex_);
      ignored_[announced.address] = error.what();
      if (error.code() != Code::changed && error.code() != Code::bad_format && !is_refused) {
        pending_.push_back(announced);
      }
    }
  }

  /// A job script may serve one name twice, and nothing stops the first round's servers. The second round's may not
  /// even have started when its client does, so the only safe rule is that a server has one client step.
  bool reserve(ClientConnection& connection, const std::string& address) {
    const std::string answer = connection.call(wire::Kind::reserve, wire::pack(step_));
    wire::Fields fields(answer);
    const std::string user = fields.text();
    const std::string starter = fields.text();
    const std::scoped_lock lock(mutex_);
    starter_of_[address] = starter;
    if (user != step_) {
      user_of_[starter] = user;
    }
    return user == step_;
  }

  /// Servers that were started together go together, even if their first client did not live to reserve them all.
  void drop_those_of_other_steps() {
    for (const auto& [address, starter] : starter_of_) {
      if (const auto user = user_of_.find(starter); user != user_of_.end()) {
        ignored_[address] = fmt::format("it belongs to {}, which used it first", sdk::printable(user->second));
        std::erase_if(regions_, [&it = address](const Region& region) { return region.address() == it; });
      }
    }
  }

  /// A server that has died while the others were awaited must not make its successor a duplicate.
  Missing check_live_servers() {
    const auto is_dead = [this](const Region& it) {
      return !answers(*engine_, {it.owner().incarnation, it.address()}, longest_look);
    };
    while (true) {
      try {
        return regions_.empty() ? Missing{"it"} : (*judge_)(regions_);
      } catch (const Error&) {
        if (std::erase_if(regions_, is_dead) == 0) {
          throw;
        }
      }
    }
  }

  [[nodiscard]] Error timed_out(const Rendezvous& serving, const Missing& lack) const {
    std::vector<std::string> notes;
    if (!user_of_.empty()) {
      notes.emplace_back("To let several steps use the same servers, set transport_base_job for all of them.");
    }
    for (const Announced& claim : claims_) {
      notes.push_back(fmt::format("a server on {} is still starting; if it is gone, delete starting-*-{}",
                                  sdk::printable(claim.address.substr(0, claim.address.rfind(':'))),
                                  sdk::printable(claim.incarnation)));
    }
    for (const auto& [address, cause] : ignored_) {
      if (std::ranges::count(regions_, address, &Region::address) == 0) {
        notes.push_back(fmt::format("{} was announced, but: {}", sdk::printable(address), cause));
      }
    }
    if (regions_.empty() && notes.empty()) {
      for (const std::string& other : serving.everything()) {
        notes.push_back("there is " + other);
      }
    }
    const std::string found =
        lack.what.empty() ? "only servers that a newer one may be about to replace" : "no server for " + lack.what;
    return {Code::timed_out,
            fmt::format("after {:g} s (transport_base_timeout), found {} in {}, of job {}{}{}",
                        engine_->timeouts.timeout.count(), found, sdk::printable(directory_), sdk::quote(engine_->job),
                        lack.details, sdk::indented_lines(notes, max_notes))};
  }

  const Context* context_;
  std::string name_;
  const Judge* judge_;
  std::string directory_ = value_of(*context_, params::rendezvous_dir);
  const Engine* engine_ = &context_->state<Engine>();
  std::string step_ = engine_->is_job_from_slurm ? detail::job_step() : "";
  std::mutex mutex_;
  std::vector<Announced> claims_;
  std::vector<Announced> pending_;
  std::map<std::string, std::string> ignored_;     // By address: why.
  std::map<std::string, std::string> starter_of_;  // By address: the step that started that server.
  std::map<std::string, std::string> user_of_;     // By such a step: the other one that its servers belong to.
  std::vector<Region> regions_;
};

}  // namespace

std::vector<Region> open_all(const Context& context, std::span<const std::string> addresses, const std::string& name) {
  std::vector<std::optional<Region>> opened(addresses.size());
  sdk::Threads(context).for_each(opened.size(), servers_at_once, [&](std::size_t i) {
    const trace::Wait wait(trace::Cause::peer, addresses[i]);
    opened[i] = Peer(context, addresses[i]).open(name);
  });
  std::vector<Region> regions;
  std::ranges::transform(opened, std::back_inserter(regions), [](const auto& region) { return region.value(); });
  return regions;
}

std::vector<Region> discover(const Context& context, const std::string& name, const Judge& judge) {
  const std::vector<std::string> addresses = detail::launch_servers(context);
  return addresses.empty() ? Discovery(context, name, judge).wait() : open_all(context, addresses, name);
}

std::vector<std::string> announced_servers(const Context& context, const std::string& name) {
  const std::vector<std::string> addresses = detail::launch_servers(context);
  return addresses.empty() ? Discovery(context, name, {}).announced() : addresses;
}

bool has_new_server(const Context& context, std::span<const Region> known) {
  if (known.empty() || !value_of(context, params::launch).empty()) {
    return false;
  }
  const auto& engine = context.state<Engine>();
  Rendezvous rendezvous(Stage::serving, value_of(context, params::rendezvous_dir), engine.job,
                        known.front().info().name);
  for (const Region& region : known) {
    rendezvous.ignore(region.owner().incarnation);
  }
  return std::ranges::any_of(rendezvous.newcomers(),
                             [&](const Announced& it) { return answers(engine, it, first_look); });
}

}  // namespace tenon::transport
