#pragma once

#include "containers/json_view.h"
#include "containers/record.h"
#include "containers/transport/message_view.h"

// What the runtimes' answers say. Any answer is safe. Each is defined beside its client.
namespace saker::containers {

// Docker and Podman.
Record record_of_listing(const JsonView& entry);
Record record_of_inspection(const JsonView& container);
Record record_of_event(const JsonView& actor);

// CRI.
Record record_of_container(const MessageView& answer);
void apply_pod(const MessageView& status, ContainerInfo& info);

// containerd.
std::optional<Record> record_of(const std::string& space, const MessageView& container);

}  // namespace saker::containers
