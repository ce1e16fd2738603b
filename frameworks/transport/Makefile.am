lib_libtenon_la_SOURCES += \
  %D%/bounds.hpp \
  %D%/discovery.cpp \
  %D%/engine.cpp %D%/engine.hpp \
  %D%/framework.cpp \
  %D%/key.cpp %D%/key.hpp \
  %D%/launch_servers.cpp %D%/launch_servers.hpp \
  %D%/params.hpp \
  %D%/publish_file.hpp \
  %D%/rendezvous.cpp %D%/rendezvous.hpp \
  %D%/scratch.hpp \
  %D%/status.cpp %D%/status.hpp \
  %D%/weak_map.hpp \
  %D%/wire.hpp \
  %D%/client/client_connection.cpp %D%/client/client_connection.hpp \
  %D%/client/negotiation.cpp %D%/client/negotiation.hpp \
  %D%/client/peer.cpp \
  %D%/client/peer_state.hpp \
  %D%/client/region.cpp \
  %D%/client/session.cpp %D%/client/session.hpp \
  %D%/client/transfer.cpp %D%/client/transfer.hpp \
  %D%/group/channel.cpp %D%/group/channel.hpp \
  %D%/group/coordinator.cpp %D%/group/coordinator.hpp \
  %D%/group/group.cpp %D%/group/group.hpp \
  %D%/net/address.cpp %D%/net/address.hpp \
  %D%/net/interfaces.cpp %D%/net/interfaces.hpp \
  %D%/net/listener.cpp %D%/net/listener.hpp \
  %D%/net/socket.cpp %D%/net/socket.hpp \
  %D%/server/answer.cpp %D%/server/answer.hpp \
  %D%/server/connection.cpp %D%/server/connection.hpp \
  %D%/server/fences.hpp \
  %D%/server/reactor.cpp %D%/server/reactor.hpp \
  %D%/server/region_health.cpp %D%/server/region_health.hpp \
  %D%/server/regions.cpp %D%/server/regions.hpp \
  %D%/server/request_handler.cpp %D%/server/request_handler.hpp \
  %D%/server/server.cpp \
  %D%/server/service.cpp %D%/server/service.hpp \
  %D%/server/status_report.cpp %D%/server/status_report.hpp \
  %D%/server/traffic_meter.cpp %D%/server/traffic_meter.hpp \
  %D%/server/workers.cpp %D%/server/workers.hpp

transport_includedir = $(pkgincludedir)/transport
transport_include_HEADERS = \
  %D%/include/tenon/transport/component.hpp \
  %D%/include/tenon/transport/discovery.hpp \
  %D%/include/tenon/transport/peer.hpp \
  %D%/include/tenon/transport/server.hpp
