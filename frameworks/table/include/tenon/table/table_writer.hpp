// Writing a table by id.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/table/values.hpp>

namespace tenon {

struct CreateOptions {
  /// Writers that name one job fill one table, from any processes and nodes. It has up to 64 letters, digits, dots,
  /// dashes and underscores. Without it, the table is this writer's own, and nothing of it outlives the process until
  /// the commit.
  std::string job{};
  std::string member{};  ///< For safetensors: the tensor's name, in place of "weight".
};

/// Fills a .npy or a .safetensors, by its name, in any order and in bounded memory. Threads that share it take turns.
/// Destroying it drops the rows that were not flushed. In a forked child an inherited one throws `Code::forked`.
class TENON_API TableWriter {
 public:
  /// The number of rows comes first in `shape`. If the job has begun, its shape, type and member must be these.
  TableWriter(const Context& context, std::string_view uri, std::vector<std::uint64_t> shape, const DType& dtype,
              const CreateOptions& options = {});
  /// For a job that has begun, with the shape and type that it has. Throws `Code::not_found` if there is none.
  static TableWriter resume(const Context& context, std::string_view uri, const std::string& job);
  TableWriter(TableWriter&& other) noexcept;
  TableWriter& operator=(TableWriter&& other) noexcept;
  ~TableWriter();

  [[nodiscard]] const DType& dtype() const;
  [[nodiscard]] const std::vector<std::uint64_t>& shape() const;

  /// `rows` has a row for each id, and is converted as by `Table::astype`. The last write of a row wins. Ids are
  /// checked first. After any other error, some of the rows may have been written.
  void write(std::span<const std::int64_t> ids, const Values& rows);
  /// With a job, the rows that were written now outlive this process and its node.
  void flush();
  /// In order, the ids that this writer has not written, and no other has flushed.
  [[nodiscard]] std::vector<std::int64_t> missing();
  /// Puts the table together, publishes it as `storage::Writer::commit` does, and removes the job's files. One writer
  /// calls it, after the others have flushed. If rows are missing, each of their elements is `fill`; without that it
  /// throws `Code::invalid_argument`. After an error, it can be called again.
  void commit(const std::optional<Values>& fill = std::nullopt);

 private:
  class Session;
  [[nodiscard]] Session& session() const;

  std::unique_ptr<Session> session_;
};

}  // namespace tenon
