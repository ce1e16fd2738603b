// All that an application needs of Tenon.
#pragma once

#include <tenon/accelerator/device.hpp>
#include <tenon/base.hpp>
#include <tenon/io/file.hpp>
#include <tenon/storage/names.hpp>
#include <tenon/storage/object.hpp>
#include <tenon/storage/stream.hpp>
#include <tenon/table/dataset.hpp>
#include <tenon/table/index.hpp>
#include <tenon/table/loader.hpp>
#include <tenon/table/ragged_table.hpp>
#include <tenon/table/serve.hpp>
#include <tenon/table/table.hpp>
#include <tenon/table/table_writer.hpp>
#include <tenon/transport/peer.hpp>
#include <tenon/transport/server.hpp>
