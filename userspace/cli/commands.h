#pragma once

#include "cli/command.h"

namespace saker {

// All of them, in the order of the help.
void add_commands(Command& root);

// Each adds one command, and lives in the file of that name.
void add_baseline_command(Command& root);
void add_baseline_drift_command(Command& baseline);
void add_baseline_learn_command(Command& baseline);
void add_baseline_merge_command(Command& baseline);
void add_baseline_score_command(Command& baseline);
void add_baseline_promote_commands(Command& baseline);
void add_completion_command(Command& root);
void add_daemon_command(Command& root);
void add_diff_command(Command& root);
void add_doctor_command(Command& root);
void add_gvisor_command(Command& root);
void add_hook_command(Command& root);
void add_key_command(Command& root);
void add_manual_command(Command& root);
void add_mark_command(Command& root);
void add_outputs_command(Command& root);
void add_policy_command(Command& root);
void add_policy_explain_command(Command& policy);
void add_policy_generate_command(Command& policy);
void add_run_command(Command& root);
void add_events_command(Command& root);
void add_export_command(Command& root);
void add_report_command(Command& root);
void add_reload_command(Command& root);
void add_replay_command(Command& root);
void add_rules_command(Command& root);
void add_session_command(Command& root);
void add_sessions_command(Command& root);
void add_status_command(Command& root);
void add_trail_command(Command& root);
void add_trail_prune_command(Command& trail);
void add_unpin_command(Command& root);
void add_verify_command(Command& root);

}  // namespace saker
