#include "cli/commands.h"

namespace saker {

void add_commands(Command& root) {
  add_run_command(root);
  add_mark_command(root);
  add_daemon_command(root);
  add_report_command(root);
  add_sessions_command(root);
  add_events_command(root);
  add_export_command(root);
  add_diff_command(root);
  add_replay_command(root);
  add_rules_command(root);
  add_policy_command(root);
  add_baseline_command(root);
  add_outputs_command(root);
  add_verify_command(root);
  add_trail_command(root);
  add_key_command(root);
  add_status_command(root);
  add_session_command(root);
  add_reload_command(root);
  add_hook_command(root);
  add_gvisor_command(root);
  add_unpin_command(root);
  add_doctor_command(root);
  add_completion_command(root);
  add_manual_command(root);
}

}  // namespace saker
