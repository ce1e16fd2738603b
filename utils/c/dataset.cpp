#include <mutex>

#include "utils/c/boundary.hpp"

using namespace tenon;
using c::array_at;
using c::guarded;
using c::required;

struct tenon_dataset {
  Dataset value;
};

struct tenon_batch {
  tenon_batch(Batch batch) : value(std::move(batch)) {}  // NOLINT(google-explicit-constructor)
  tenon_batch(const tenon_batch&) = delete;
  tenon_batch& operator=(const tenon_batch&) = delete;
  ~tenon_batch() {
    if (array.release != nullptr) {
      schema.release(&schema);
      array.release(&array);
    }
  }

  Batch value;
  mutable std::mutex mutex;
  mutable ArrowSchema schema{};
  mutable ArrowArray array{};
};

struct tenon_sampler {
  Sampler value;
};

struct tenon_loader {
  Loader value;
};

namespace {

std::vector<std::string> to_names(const char* const* names, std::size_t count) {
  std::vector<std::string> copies;
  for (const char* name : array_at(names, count, "members")) {
    copies.emplace_back(required(name, "a member's name"));
  }
  return copies;
}

Shuffle to_shuffle(int shuffle) {
  if (shuffle < TENON_SHUFFLE_NONE || shuffle > TENON_SHUFFLE_BLOCKS) {
    throw Error(Code::invalid_argument, "there is no shuffle " + std::to_string(shuffle));
  }
  return static_cast<Shuffle>(shuffle);
}

const Dataset& value_of(const tenon_dataset* dataset) { return required(dataset, "dataset")->value; }

Sampler& value_of(tenon_sampler* sampler) { return required(sampler, "sampler")->value; }

}  // namespace

tenon_error* tenon_dataset_open(const tenon_context* context, const tenon_source* source, const char* const* members,
                                size_t count, tenon_dataset** dataset) {
  return c::create(dataset, [&] {
    const auto [names, options] = c::to_source(source);
    if (!options.member.empty() || options.layout || !options.offsets.empty() || !options.offsets_member.empty()) {
      throw Error(Code::invalid_argument, "a source's member, layout and offsets are for tables, not for a dataset");
    }
    return Dataset::join(c::owner(context), names, {to_names(members, count), options.subset, options.format});
  });
}

tenon_error* tenon_dataset_of_table(const tenon_table* table, tenon_dataset** dataset) {
  return c::create(dataset, [&] { return Dataset(required(table, "table")->value); });
}

tenon_error* tenon_dataset_of_ragged(const tenon_ragged* table, tenon_dataset** dataset) {
  return c::create(dataset, [&] { return Dataset(required(table, "table")->value); });
}

tenon_error* tenon_dataset_select(const tenon_dataset* all, const char* const* members, size_t count,
                                  tenon_dataset** dataset) {
  return c::create(dataset, [&] { return value_of(all).select(to_names(members, count)); });
}

tenon_error* tenon_dataset_zip(tenon_dataset* const* parts, const char* const* names, size_t count,
                               tenon_dataset** dataset) {
  return c::create(dataset, [&] {
    std::vector<std::pair<std::string, Dataset>> members;
    for (std::string& name : to_names(names, count)) {
      members.emplace_back(std::move(name), value_of(required(parts, "parts")[members.size()]));
    }
    return Dataset::zip(members);
  });
}

void tenon_dataset_destroy(tenon_dataset* dataset) { delete dataset; }

const char* tenon_dataset_source(const tenon_dataset* dataset) {
  return dataset == nullptr ? "" : dataset->value.source().c_str();
}
const char* tenon_dataset_version(const tenon_dataset* dataset) {
  return dataset == nullptr ? "" : dataset->value.version().c_str();
}
uint64_t tenon_dataset_rows(const tenon_dataset* dataset) { return dataset == nullptr ? 0 : dataset->value.rows(); }

tenon_error* tenon_dataset_members(const tenon_dataset* dataset, void (*visit)(void*, const tenon_member*),
                                   void* data) {
  return guarded([&] { c::show_members(value_of(dataset).members(), required(visit, "visit"), data); });
}

tenon_error* tenon_dataset_gather(const tenon_dataset* dataset, const int64_t* ids, size_t count, tenon_batch** batch) {
  return c::create(batch, [&] { return value_of(dataset).gather(array_at(ids, count, "ids")); });
}

tenon_error* tenon_batch_create(tenon_batch** batch) {
  return c::create(batch, [] { return Batch(); });
}

tenon_error* tenon_dataset_gather_async(const tenon_dataset* dataset, const int64_t* ids, size_t count,
                                        tenon_batch* batch, tenon_request** request) {
  return c::create(request, [&] {
    if (required(batch, "batch")->array.release != nullptr) {
      throw Error(Code::invalid_argument, "the batch has been viewed; give a new one");
    }
    return value_of(dataset).gather_async(array_at(ids, count, "ids"), batch->value);
  });
}

tenon_error* tenon_batch_view(const tenon_batch* batch, const ArrowSchema** schema, const ArrowArray** array) {
  return guarded([&] {
    const std::scoped_lock lock(required(batch, "batch")->mutex);
    if (batch->array.release == nullptr) {
      batch->value.export_to(batch->schema, batch->array);
    }
    *required(schema, "schema") = &batch->schema;
    *required(array, "array") = &batch->array;
  });
}

tenon_error* tenon_batch_export(const tenon_batch* batch, ArrowSchema* schema, ArrowArray* array) {
  return guarded(
      [&] { required(batch, "batch")->value.export_to(*required(schema, "schema"), *required(array, "array")); });
}

tenon_error* tenon_batch_export_stream(const tenon_batch* batch, ArrowArrayStream* stream) {
  return guarded([&] { required(batch, "batch")->value.export_to(*required(stream, "stream")); });
}

void tenon_batch_destroy(tenon_batch* batch) { delete batch; }

tenon_error* tenon_sampler_create(uint64_t rows, const tenon_sampler_options* options, tenon_sampler** sampler) {
  return c::create(sampler, [&] {
    const auto it = c::sized(options, TENON_SIZE_THROUGH(tenon_sampler_options, drop_last), "options");
    return Sampler(rows, {it.batch_size, to_shuffle(it.shuffle), it.seed, it.rank, std::max<uint64_t>(it.world_size, 1),
                          it.drop_last != 0});
  });
}

void tenon_sampler_destroy(tenon_sampler* sampler) { delete sampler; }

uint64_t tenon_sampler_batches(const tenon_sampler* sampler) {
  return sampler == nullptr ? 0 : sampler->value.batches();
}

tenon_error* tenon_sampler_start(tenon_sampler* sampler) {
  return guarded([&] { value_of(sampler).start(); });
}

tenon_error* tenon_sampler_next(tenon_sampler* sampler, int64_t* ids, size_t* count) {
  return guarded([&] {
    required(ids, "ids");
    *required(count, "count") = TENON_END_OF_EPOCH;
    if (const auto batch = value_of(sampler).next()) {
      std::copy(batch->begin(), batch->end(), ids);
      *count = batch->size();
    }
  });
}

tenon_error* tenon_sampler_set_epoch(tenon_sampler* sampler, uint64_t epoch) {
  return guarded([&] { value_of(sampler).set_epoch(epoch); });
}

tenon_error* tenon_sampler_save(const tenon_sampler* sampler, tenon_sampler_state* state) {
  return guarded([&] {
    c::sized(state, sizeof *state, "state");
    const SamplerState it = required(sampler, "sampler")->value.state();
    *state = {state->size, it.rows, static_cast<int>(it.shuffle), it.seed, it.epoch, it.position};
  });
}

tenon_error* tenon_sampler_load(tenon_sampler* sampler, const tenon_sampler_state* state) {
  return guarded([&] {
    const auto it = c::sized(state, TENON_SIZE_THROUGH(tenon_sampler_state, position), "state");
    value_of(sampler).load({it.rows, to_shuffle(it.shuffle), it.seed, it.epoch, it.position});
  });
}

tenon_error* tenon_loader_create(const tenon_dataset* dataset, tenon_sampler* sampler, size_t prefetch,
                                 tenon_loader** loader) {
  return c::create(loader, [&] { return Loader(value_of(dataset), value_of(sampler), prefetch); });
}

void tenon_loader_destroy(tenon_loader* loader) { delete loader; }

tenon_error* tenon_loader_next(tenon_loader* loader, tenon_batch** batch) {
  return guarded([&] {
    *required(batch, "the place for the result") = nullptr;
    if (auto rows = required(loader, "loader")->value.next()) {
      *batch = new tenon_batch(std::move(*rows));
    }
  });
}
