-- What the migrations give on SQLite. scripts/sqlite_schema.py writes this file, so do not edit it.
CREATE TABLE agents (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	revision TEXT NOT NULL,
	agent TEXT NOT NULL,
	avatar BLOB,
	CONSTRAINT pk_agents PRIMARY KEY (id),
	CONSTRAINT fk_agents_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE attempts (
	bucket TEXT NOT NULL,
	expires DATETIME NOT NULL
);

CREATE TABLE audit_checkpoints (
	workspace TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	checkpoint TEXT NOT NULL,
	CONSTRAINT pk_audit_checkpoints PRIMARY KEY (workspace, sequence),
	CONSTRAINT fk_audit_checkpoints_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_choices (
	workspace TEXT NOT NULL,
	facet TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_audit_choices PRIMARY KEY (workspace, facet, value),
	CONSTRAINT fk_audit_choices_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_entries (
	workspace TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	time DATETIME NOT NULL,
	reference TEXT,
	entry TEXT NOT NULL,
	hash TEXT NOT NULL,
	erased_by BIGINT,
	salt TEXT,
	text TEXT,
	details TEXT,
	CONSTRAINT pk_audit_entries PRIMARY KEY (workspace, sequence),
	CONSTRAINT fk_audit_entries_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_entry_words (
	id INTEGER NOT NULL,
	turn BIGINT,
	words TEXT NOT NULL,
	CONSTRAINT pk_audit_entry_words PRIMARY KEY (id)
);

CREATE VIRTUAL TABLE audit_entry_words_fulltext USING fts5(words, content=audit_entry_words, content_rowid=id, tokenize=ascii, detail=none, columnsize=0);

CREATE VIRTUAL TABLE audit_entry_words_fulltext_terms USING fts5vocab(audit_entry_words_fulltext, instance);

CREATE TABLE audit_heads (
	workspace TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	hash TEXT NOT NULL,
	time DATETIME NOT NULL,
	CONSTRAINT pk_audit_heads PRIMARY KEY (workspace),
	CONSTRAINT fk_audit_heads_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_index_positions (
	number INTEGER NOT NULL,
	workspace TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	CONSTRAINT pk_audit_index_positions PRIMARY KEY (number),
	CONSTRAINT fk_audit_index_positions_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_audit_index_positions_workspace UNIQUE (workspace)
);

CREATE TABLE audit_keys (
	workspace TEXT NOT NULL,
	id TEXT NOT NULL,
	created DATETIME NOT NULL,
	sealed_public TEXT NOT NULL,
	sealed_private TEXT,
	CONSTRAINT pk_audit_keys PRIMARY KEY (workspace, id),
	CONSTRAINT fk_audit_keys_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_links (
	workspace TEXT NOT NULL,
	reference TEXT NOT NULL,
	kind TEXT NOT NULL,
	"key" TEXT NOT NULL,
	CONSTRAINT pk_audit_links PRIMARY KEY (workspace, reference, kind, "key"),
	CONSTRAINT fk_audit_links_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_policies (
	workspace TEXT NOT NULL,
	retention TEXT NOT NULL,
	expired BIGINT NOT NULL,
	verified TEXT,
	CONSTRAINT pk_audit_policies PRIMARY KEY (workspace),
	CONSTRAINT fk_audit_policies_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_readings (
	workspace TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	first_id TEXT NOT NULL,
	last_id TEXT NOT NULL,
	form TEXT NOT NULL,
	actor TEXT NOT NULL,
	action TEXT NOT NULL,
	CONSTRAINT pk_audit_readings PRIMARY KEY (workspace, sequence, first_id),
	CONSTRAINT fk_audit_readings_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE audit_turns (
	id INTEGER NOT NULL,
	reference TEXT NOT NULL,
	number BIGINT,
	day INTEGER NOT NULL,
	model TEXT,
	outcome TEXT,
	feedback TEXT,
	tools INTEGER NOT NULL,
	is_denied BOOLEAN NOT NULL,
	tokens BIGINT NOT NULL,
	first_word_milliseconds BIGINT,
	words TEXT NOT NULL,
	CONSTRAINT pk_audit_turns PRIMARY KEY (id)
);

CREATE VIRTUAL TABLE audit_turns_fulltext USING fts5(words, content=audit_turns, content_rowid=id, tokenize=ascii, detail=none, columnsize=0);

CREATE VIRTUAL TABLE audit_turns_fulltext_terms USING fts5vocab(audit_turns_fulltext, instance);

CREATE TABLE blocks (
	workspace TEXT NOT NULL,
	id TEXT NOT NULL,
	title TEXT NOT NULL,
	section TEXT NOT NULL,
	CONSTRAINT pk_blocks PRIMARY KEY (workspace, id),
	CONSTRAINT fk_blocks_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE brand_logos (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	added DATETIME NOT NULL,
	png BLOB NOT NULL,
	CONSTRAINT pk_brand_logos PRIMARY KEY (id, workspace),
	CONSTRAINT fk_brand_logos_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE brands (
	workspace TEXT NOT NULL,
	stored TEXT NOT NULL,
	CONSTRAINT pk_brands PRIMARY KEY (workspace),
	CONSTRAINT fk_brands_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE budgets (
	workspace TEXT NOT NULL,
	form TEXT NOT NULL,
	tokens BIGINT NOT NULL,
	CONSTRAINT pk_budgets PRIMARY KEY (workspace, form),
	CONSTRAINT fk_budgets_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE case_readers (
	case_id TEXT NOT NULL,
	group_key TEXT NOT NULL,
	CONSTRAINT pk_case_readers PRIMARY KEY (case_id, group_key),
	CONSTRAINT fk_case_readers_case_id FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE
);

CREATE TABLE case_submissions (
	form_id TEXT NOT NULL,
	submission_id TEXT NOT NULL,
	case_id TEXT NOT NULL,
	CONSTRAINT pk_case_submissions PRIMARY KEY (form_id, submission_id),
	CONSTRAINT fk_case_submissions_case_id FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE,
	CONSTRAINT fk_case_submissions_form_id FOREIGN KEY(form_id, submission_id) REFERENCES submissions (form_id, id) ON DELETE CASCADE
);

CREATE TABLE cases (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	words TEXT NOT NULL,
	stored TEXT NOT NULL,
	CONSTRAINT pk_cases PRIMARY KEY (id),
	CONSTRAINT fk_cases_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_cases_workspace_key UNIQUE (workspace, "key")
);

CREATE TABLE check_outcomes (
	form_id TEXT NOT NULL,
	question TEXT NOT NULL,
	is_comparison BOOLEAN NOT NULL,
	outcome TEXT NOT NULL,
	CONSTRAINT pk_check_outcomes PRIMARY KEY (form_id, question, is_comparison),
	CONSTRAINT fk_check_outcomes_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE check_rounds (
	form_id TEXT NOT NULL,
	id TEXT NOT NULL,
	progress TEXT NOT NULL,
	lease DATETIME NOT NULL,
	CONSTRAINT pk_check_rounds PRIMARY KEY (form_id),
	CONSTRAINT fk_check_rounds_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE collection_readers (
	collection_id TEXT NOT NULL,
	group_key TEXT NOT NULL,
	CONSTRAINT pk_collection_readers PRIMARY KEY (collection_id, group_key),
	CONSTRAINT fk_collection_readers_collection_id FOREIGN KEY(collection_id) REFERENCES collections (id) ON DELETE CASCADE
);

CREATE TABLE collections (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	stored TEXT NOT NULL,
	CONSTRAINT pk_collections PRIMARY KEY (id),
	CONSTRAINT fk_collections_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_collections_workspace_key UNIQUE (workspace, "key")
);

CREATE TABLE conversations (
	id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	form_id TEXT,
	version INTEGER,
	control TEXT,
	agent_id TEXT,
	provider TEXT,
	title TEXT,
	documents TEXT NOT NULL,
	reference TEXT NOT NULL,
	is_markdown BOOLEAN NOT NULL,
	persists BOOLEAN NOT NULL,
	first_values TEXT NOT NULL,
	personal TEXT NOT NULL,
	selection TEXT NOT NULL,
	allowed TEXT NOT NULL,
	used DATETIME NOT NULL,
	sequence BIGINT NOT NULL,
	active_run TEXT,
	lease DATETIME,
	last_save TEXT, placeholders TEXT, submission_id TEXT, design_change TEXT,
	CONSTRAINT pk_conversations PRIMARY KEY (id),
	CONSTRAINT fk_conversations_agent_id FOREIGN KEY(agent_id) REFERENCES agents (id) ON DELETE CASCADE,
	CONSTRAINT fk_conversations_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE,
	CONSTRAINT fk_conversations_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);

CREATE TABLE document_embeddings (
	document_id TEXT NOT NULL,
	model TEXT NOT NULL,
	digest TEXT NOT NULL,
	vector BLOB NOT NULL,
	CONSTRAINT pk_document_embeddings PRIMARY KEY (document_id, model, digest),
	CONSTRAINT fk_document_embeddings_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);

CREATE TABLE document_pages (
	document_id TEXT NOT NULL,
	number INTEGER NOT NULL,
	turn FLOAT NOT NULL,
	text TEXT NOT NULL,
	words TEXT NOT NULL,
	CONSTRAINT pk_document_pages PRIMARY KEY (document_id, number),
	CONSTRAINT fk_document_pages_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);

CREATE TABLE "documents" (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	owner TEXT,
	name TEXT NOT NULL,
	type TEXT NOT NULL,
	pages INTEGER NOT NULL,
	created DATETIME NOT NULL,
	failure TEXT, size INTEGER DEFAULT '0' NOT NULL,
	CONSTRAINT pk_documents PRIMARY KEY (id),
	CONSTRAINT fk_documents_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT fk_documents_owner FOREIGN KEY(owner) REFERENCES users (id) ON DELETE SET NULL
);

CREATE TABLE embeddings (
	passage_id INTEGER NOT NULL,
	collection_id TEXT NOT NULL,
	model TEXT NOT NULL,
	batch BIGINT NOT NULL,
	signs BLOB NOT NULL,
	vector BLOB NOT NULL,
	CONSTRAINT pk_embeddings PRIMARY KEY (passage_id),
	CONSTRAINT fk_embeddings_passage_id FOREIGN KEY(passage_id) REFERENCES passages (id) ON DELETE CASCADE
);

CREATE TABLE events (
	conversation_id TEXT NOT NULL,
	sequence BIGINT NOT NULL,
	run TEXT NOT NULL,
	is_last BOOLEAN NOT NULL,
	json TEXT NOT NULL,
	CONSTRAINT pk_events PRIMARY KEY (conversation_id, sequence),
	CONSTRAINT fk_events_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);

CREATE TABLE file_chunks (
	file_id TEXT NOT NULL,
	number INTEGER NOT NULL,
	content BLOB NOT NULL,
	CONSTRAINT pk_file_chunks PRIMARY KEY (file_id, number),
	CONSTRAINT fk_file_chunks_file_id FOREIGN KEY(file_id) REFERENCES stored_files (id) ON DELETE CASCADE
);

CREATE TABLE "fillings" (
	form_id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	is_preview BOOLEAN NOT NULL,
	filling TEXT NOT NULL,
	updated DATETIME NOT NULL,
	corrects TEXT DEFAULT '' NOT NULL,
	CONSTRAINT pk_fillings PRIMARY KEY (form_id, user_id, is_preview, corrects),
	CONSTRAINT fk_fillings_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT fk_fillings_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE form_beginnings (
	form_id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	version INTEGER NOT NULL,
	CONSTRAINT pk_form_beginnings PRIMARY KEY (form_id, user_id, version),
	CONSTRAINT fk_form_beginnings_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE,
	CONSTRAINT fk_form_beginnings_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);

CREATE TABLE form_origins (
	form_id TEXT NOT NULL,
	origin TEXT NOT NULL,
	CONSTRAINT pk_form_origins PRIMARY KEY (form_id, origin),
	CONSTRAINT fk_form_origins_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE form_policies (
	form_id TEXT NOT NULL,
	editors TEXT,
	readers TEXT,
	keep_days INTEGER,
	opens_at DATETIME,
	closes_at DATETIME,
	max_submissions INTEGER,
	CONSTRAINT pk_form_policies PRIMARY KEY (form_id),
	CONSTRAINT fk_form_policies_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE form_revisions (
	form_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	topic TEXT,
	definition TEXT NOT NULL,
	CONSTRAINT pk_form_revisions PRIMARY KEY (form_id, position),
	CONSTRAINT fk_form_revisions_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE form_uploads (
	document_id TEXT NOT NULL,
	form_id TEXT NOT NULL, send_by DATETIME,
	CONSTRAINT pk_form_uploads PRIMARY KEY (document_id),
	CONSTRAINT fk_form_uploads_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE,
	CONSTRAINT fk_form_uploads_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE form_versions (
	form_id TEXT NOT NULL,
	number INTEGER NOT NULL,
	published DATETIME NOT NULL,
	publisher TEXT NOT NULL,
	definition TEXT NOT NULL,
	CONSTRAINT pk_form_versions PRIMARY KEY (form_id, number),
	CONSTRAINT fk_form_versions_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE former_submitters (
	form_id TEXT NOT NULL,
	submission_id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	CONSTRAINT pk_former_submitters PRIMARY KEY (form_id, submission_id),
	CONSTRAINT fk_former_submitters_form_id FOREIGN KEY(form_id, submission_id) REFERENCES submissions (form_id, id) ON DELETE CASCADE
);

CREATE TABLE former_uploaders (
	document_id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	CONSTRAINT pk_former_uploaders PRIMARY KEY (document_id),
	CONSTRAINT fk_former_uploaders_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);

CREATE TABLE forms (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	title TEXT NOT NULL,
	position INTEGER NOT NULL,
	version INTEGER,
	online BOOLEAN NOT NULL,
	updated DATETIME NOT NULL,
	CONSTRAINT pk_forms PRIMARY KEY (id),
	CONSTRAINT fk_forms_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_forms_workspace_key UNIQUE (workspace, "key")
);

CREATE TABLE globals (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	stored TEXT NOT NULL,
	CONSTRAINT pk_globals PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_globals_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE groups (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	title TEXT NOT NULL,
	permissions TEXT NOT NULL,
	CONSTRAINT pk_groups PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_groups_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE identities (
	workspace TEXT NOT NULL,
	issuer TEXT NOT NULL,
	subject TEXT NOT NULL,
	user_id TEXT NOT NULL,
	CONSTRAINT pk_identities PRIMARY KEY (workspace, issuer, subject),
	CONSTRAINT fk_identities_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT fk_identities_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE issuers (
	workspace TEXT NOT NULL,
	issuer TEXT NOT NULL,
	discovery TEXT NOT NULL,
	sealed_secret TEXT,
	allow_private BOOLEAN NOT NULL,
	CONSTRAINT pk_issuers PRIMARY KEY (workspace),
	CONSTRAINT fk_issuers_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE "jobs" (
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	"key" TEXT NOT NULL,
	workspace TEXT,
	document_id TEXT,
	language TEXT NOT NULL,
	due DATETIME NOT NULL,
	worker TEXT,
	run_again BOOLEAN NOT NULL,
	failures INTEGER NOT NULL,
	cause TEXT,
	user_id TEXT,
	last_turn DATETIME,
	collection_id TEXT,
	delivery_id TEXT,
	lane TEXT,
	CONSTRAINT pk_jobs PRIMARY KEY (id),
	CONSTRAINT fk_jobs_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE SET NULL,
	CONSTRAINT fk_jobs_collection_id FOREIGN KEY(collection_id) REFERENCES collections (id) ON DELETE CASCADE,
	CONSTRAINT fk_jobs_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT fk_jobs_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE,
	CONSTRAINT uq_jobs_kind_key UNIQUE (kind, "key"),
	CONSTRAINT fk_jobs_delivery_id FOREIGN KEY(delivery_id) REFERENCES webhook_deliveries (id) ON DELETE CASCADE
);

CREATE TABLE learned_labels (
	form_id TEXT NOT NULL,
	control TEXT NOT NULL,
	learned TEXT NOT NULL,
	CONSTRAINT pk_learned_labels PRIMARY KEY (form_id, control),
	CONSTRAINT fk_learned_labels_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE mails (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	time DATETIME NOT NULL,
	kind TEXT NOT NULL,
	recipient TEXT NOT NULL,
	content TEXT NOT NULL,
	sealed TEXT,
	attachment TEXT,
	user_id TEXT,
	form_id TEXT,
	submission_id TEXT,
	is_for_staff BOOLEAN NOT NULL,
	state TEXT NOT NULL,
	queued DATETIME NOT NULL,
	tried DATETIME,
	cause TEXT,
	reply TEXT,
	origin TEXT,
	CONSTRAINT pk_mails PRIMARY KEY (id),
	CONSTRAINT fk_mails_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT fk_mails_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT fk_mails_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE,
	CONSTRAINT fk_mails_submission_id FOREIGN KEY(form_id, submission_id) REFERENCES submissions (form_id, id) ON DELETE CASCADE
);

CREATE TABLE mcp_oauth_values (
	revision TEXT NOT NULL,
	"key" TEXT NOT NULL,
	sealed TEXT NOT NULL,
	expires DATETIME,
	CONSTRAINT pk_mcp_oauth_values PRIMARY KEY (revision, "key"),
	CONSTRAINT fk_mcp_oauth_values_revision FOREIGN KEY(revision) REFERENCES mcp_servers (revision) ON DELETE CASCADE
);

CREATE TABLE mcp_servers (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	settings TEXT NOT NULL,
	sealed_secrets TEXT NOT NULL,
	allow_private BOOLEAN NOT NULL,
	revision TEXT NOT NULL,
	tools TEXT,
	last_error TEXT,
	CONSTRAINT pk_mcp_servers PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_mcp_servers_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_mcp_servers_revision UNIQUE (revision)
);

CREATE TABLE memberships (
	user_id TEXT NOT NULL,
	group_key TEXT NOT NULL,
	workspace TEXT NOT NULL,
	CONSTRAINT pk_memberships PRIMARY KEY (user_id, group_key),
	CONSTRAINT fk_memberships_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT fk_memberships_workspace FOREIGN KEY(workspace, group_key) REFERENCES groups (workspace, "key") ON DELETE CASCADE
);

CREATE TABLE metrics (
	name TEXT NOT NULL,
	labels TEXT NOT NULL,
	total DOUBLE NOT NULL,
	CONSTRAINT pk_metrics PRIMARY KEY (name, labels)
);

CREATE TABLE notified_groups (
	form_id TEXT NOT NULL,
	version INTEGER NOT NULL,
	group_key TEXT NOT NULL,
	CONSTRAINT pk_notified_groups PRIMARY KEY (form_id, version, group_key),
	CONSTRAINT fk_notified_groups_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE option_lists (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	stored TEXT NOT NULL,
	CONSTRAINT pk_option_lists PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_option_lists_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE passages (
	id INTEGER NOT NULL,
	record_id INTEGER NOT NULL,
	collection_id TEXT NOT NULL,
	lot DOUBLE NOT NULL,
	page INTEGER,
	text TEXT NOT NULL,
	terms TEXT NOT NULL, context TEXT DEFAULT '' NOT NULL,
	CONSTRAINT pk_passages PRIMARY KEY (id),
	CONSTRAINT fk_passages_record_id FOREIGN KEY(record_id) REFERENCES records (id) ON DELETE CASCADE
);

CREATE VIRTUAL TABLE passages_fulltext USING fts5(terms, content=passages, content_rowid=id, tokenize=ascii);

CREATE TABLE processes (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	process TEXT NOT NULL,
	CONSTRAINT pk_processes PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_processes_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE providers (
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	provider TEXT NOT NULL,
	sealed_api_key TEXT,
	allow_private BOOLEAN NOT NULL,
	CONSTRAINT pk_providers PRIMARY KEY (workspace, "key"),
	CONSTRAINT fk_providers_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE quotas (
	workspace TEXT NOT NULL,
	limits TEXT NOT NULL,
	CONSTRAINT pk_quotas PRIMARY KEY (workspace),
	CONSTRAINT fk_quotas_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE record_values (
	record_id INTEGER NOT NULL,
	collection_id TEXT NOT NULL,
	name TEXT NOT NULL,
	type TEXT NOT NULL,
	text TEXT NOT NULL,
	folded TEXT NOT NULL,
	rank DOUBLE,
	CONSTRAINT fk_record_values_record_id FOREIGN KEY(record_id) REFERENCES records (id) ON DELETE CASCADE
);

CREATE TABLE records (
	id INTEGER NOT NULL,
	collection_id TEXT NOT NULL,
	"key" TEXT NOT NULL,
	title TEXT NOT NULL,
	folded_title TEXT NOT NULL,
	updated DATETIME NOT NULL,
	state TEXT NOT NULL,
	failure TEXT,
	document_id TEXT,
	owns_document BOOLEAN NOT NULL,
	fields TEXT NOT NULL,
	text TEXT NOT NULL, indexed_with TEXT DEFAULT '1.0.0' NOT NULL,
	CONSTRAINT pk_records PRIMARY KEY (id),
	CONSTRAINT fk_records_collection_id FOREIGN KEY(collection_id) REFERENCES collections (id) ON DELETE CASCADE,
	CONSTRAINT fk_records_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE SET NULL,
	CONSTRAINT uq_records_collection_id_key UNIQUE (collection_id, "key")
);

CREATE TABLE result_blocks (
	id TEXT NOT NULL,
	form_id TEXT NOT NULL,
	is_full BOOLEAN NOT NULL,
	ids BLOB NOT NULL,
	CONSTRAINT pk_result_blocks PRIMARY KEY (id),
	CONSTRAINT fk_result_blocks_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE result_series (
	form_id TEXT NOT NULL,
	name TEXT NOT NULL,
	block_id TEXT NOT NULL,
	positions BLOB NOT NULL,
	numbers BLOB NOT NULL,
	texts BLOB NOT NULL,
	CONSTRAINT pk_result_series PRIMARY KEY (form_id, name, block_id),
	CONSTRAINT fk_result_series_block_id FOREIGN KEY(block_id) REFERENCES result_blocks (id) ON DELETE CASCADE
);

CREATE TABLE review_groups (
	form_id TEXT NOT NULL,
	version INTEGER NOT NULL,
	step TEXT NOT NULL,
	group_key TEXT NOT NULL,
	CONSTRAINT pk_review_groups PRIMARY KEY (form_id, version, step, group_key),
	CONSTRAINT fk_review_groups_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE runs (
	id TEXT NOT NULL,
	conversation_id TEXT NOT NULL,
	base_sequence BIGINT NOT NULL,
	client_id TEXT,
	state TEXT NOT NULL,
	error TEXT,
	prompt TEXT NOT NULL,
	attachments TEXT NOT NULL,
	pictures TEXT NOT NULL,
	fill BOOLEAN NOT NULL,
	text TEXT NOT NULL,
	reasoning TEXT NOT NULL,
	notices TEXT,
	tools TEXT,
	steps TEXT,
	decisions TEXT,
	sources TEXT,
	proposals TEXT,
	outputs TEXT,
	targets TEXT,
	feedback TEXT,
	audited TEXT,
	sent TEXT, preview_values TEXT, unsupported TEXT, filled_from TEXT,
	CONSTRAINT pk_runs PRIMARY KEY (id),
	CONSTRAINT fk_runs_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE,
	CONSTRAINT uq_runs_conversation_id_base_sequence UNIQUE (conversation_id, base_sequence),
	CONSTRAINT uq_runs_conversation_id_client_id UNIQUE (conversation_id, client_id)
);

CREATE TABLE secret_key_fingerprints (
	fingerprint TEXT NOT NULL,
	CONSTRAINT pk_secret_key_fingerprints PRIMARY KEY (fingerprint)
);

CREATE TABLE spending (
	workspace TEXT NOT NULL,
	day INTEGER NOT NULL,
	form TEXT NOT NULL,
	agent TEXT NOT NULL,
	model TEXT NOT NULL,
	answers BIGINT NOT NULL,
	input_tokens BIGINT NOT NULL,
	output_tokens BIGINT NOT NULL,
	CONSTRAINT pk_spending PRIMARY KEY (workspace, day, form, agent, model),
	CONSTRAINT fk_spending_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE
);

CREATE TABLE stored_files (
	id TEXT NOT NULL,
	document_id TEXT,
	tool_file_id TEXT,
	size INTEGER NOT NULL,
	CONSTRAINT pk_stored_files PRIMARY KEY (id),
	CONSTRAINT fk_stored_files_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE,
	CONSTRAINT fk_stored_files_tool_file_id FOREIGN KEY(tool_file_id) REFERENCES tool_files (id) ON DELETE CASCADE
);

CREATE TABLE submission_revisions (
	form_id TEXT NOT NULL,
	submission_id TEXT NOT NULL,
	revision INTEGER NOT NULL,
	event TEXT NOT NULL,
	time DATETIME NOT NULL,
	step TEXT,
	reviewer_id TEXT,
	reviewer TEXT,
	comment TEXT,
	audit_sequence BIGINT,
	replaced TEXT NOT NULL,
	CONSTRAINT pk_submission_revisions PRIMARY KEY (form_id, submission_id, revision),
	CONSTRAINT fk_submission_revisions_form_id FOREIGN KEY(form_id, submission_id) REFERENCES submissions (form_id, id) ON DELETE CASCADE,
	CONSTRAINT fk_submission_revisions_reviewer_id FOREIGN KEY(reviewer_id) REFERENCES users (id) ON DELETE SET NULL
);

CREATE TABLE submissions (
	form_id TEXT NOT NULL,
	id TEXT NOT NULL,
	version INTEGER NOT NULL,
	time DATETIME NOT NULL,
	user_id TEXT,
	submitter TEXT,
	client_id TEXT,
	content TEXT NOT NULL,
	copilot TEXT,
	words TEXT NOT NULL, hidden TEXT, size INTEGER DEFAULT '0' NOT NULL, reference TEXT DEFAULT '' NOT NULL, state TEXT DEFAULT 'received' NOT NULL, step TEXT, revision INTEGER DEFAULT '1' NOT NULL, changed DATETIME, office TEXT, language TEXT, block_id TEXT, is_packed BOOLEAN DEFAULT 0 NOT NULL,
	CONSTRAINT pk_submissions PRIMARY KEY (form_id, id),
	CONSTRAINT fk_submissions_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE,
	CONSTRAINT fk_submissions_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE SET NULL,
	CONSTRAINT uq_submissions_form_id_user_id_client_id UNIQUE (form_id, user_id, client_id)
);

CREATE TABLE submitted_files (
	document_id TEXT NOT NULL,
	submission_id TEXT NOT NULL,
	form_id TEXT NOT NULL, proposed TEXT, evidence TEXT,
	CONSTRAINT pk_submitted_files PRIMARY KEY (document_id, submission_id),
	CONSTRAINT fk_submitted_files_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE,
	CONSTRAINT fk_submitted_files_form_id FOREIGN KEY(form_id) REFERENCES forms (id) ON DELETE CASCADE
);

CREATE TABLE tokens (
	id TEXT NOT NULL,
	hash TEXT NOT NULL,
	purpose TEXT NOT NULL,
	user_id TEXT,
	label TEXT NOT NULL,
	created DATETIME NOT NULL,
	expires DATETIME,
	only_form TEXT,
	claims TEXT,
	CONSTRAINT pk_tokens PRIMARY KEY (id),
	CONSTRAINT fk_tokens_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT uq_tokens_hash UNIQUE (hash)
);

CREATE TABLE "tool_files" (
	id TEXT NOT NULL,
	conversation_id TEXT NOT NULL,
	name TEXT NOT NULL,
	type TEXT NOT NULL,
	CONSTRAINT pk_tool_files PRIMARY KEY (id),
	CONSTRAINT fk_tool_files_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);

CREATE TABLE users (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	name TEXT NOT NULL,
	username TEXT,
	password_hash TEXT,
	enabled BOOLEAN NOT NULL,
	only_form TEXT,
	external_id TEXT,
	language TEXT,
	send_mode TEXT, email TEXT,
	CONSTRAINT pk_users PRIMARY KEY (id),
	CONSTRAINT fk_users_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_users_workspace_username UNIQUE (workspace, username)
);

CREATE TABLE visitor_totals (
	day INTEGER NOT NULL,
	bucket TEXT NOT NULL,
	size BIGINT NOT NULL,
	submissions INTEGER NOT NULL,
	CONSTRAINT pk_visitor_totals PRIMARY KEY (day, bucket)
);

CREATE TABLE webhook_deliveries (
	id TEXT NOT NULL,
	webhook_id TEXT NOT NULL,
	event TEXT NOT NULL,
	time DATETIME NOT NULL,
	form_id TEXT,
	submission_id TEXT,
	form_key TEXT,
	reference TEXT,
	state TEXT NOT NULL,
	tries INTEGER NOT NULL,
	failures INTEGER NOT NULL,
	last_try DATETIME,
	status INTEGER,
	cause TEXT,
	expires DATETIME,
	body TEXT,
	CONSTRAINT pk_webhook_deliveries PRIMARY KEY (id),
	CONSTRAINT fk_webhook_deliveries_webhook_id FOREIGN KEY(webhook_id) REFERENCES webhooks (id) ON DELETE CASCADE,
	CONSTRAINT fk_webhook_deliveries_form_id FOREIGN KEY(form_id, submission_id) REFERENCES submissions (form_id, id) ON DELETE CASCADE
);

CREATE TABLE webhooks (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	"key" TEXT NOT NULL,
	url TEXT NOT NULL,
	form_ids TEXT,
	events TEXT,
	sealed_secret TEXT NOT NULL,
	allow_private BOOLEAN NOT NULL,
	CONSTRAINT pk_webhooks PRIMARY KEY (id),
	CONSTRAINT fk_webhooks_workspace FOREIGN KEY(workspace) REFERENCES workspaces ("key") ON DELETE CASCADE,
	CONSTRAINT uq_webhooks_workspace_key UNIQUE (workspace, "key")
);

CREATE TABLE workspaces (
	"key" TEXT NOT NULL,
	settings TEXT NOT NULL,
	CONSTRAINT pk_workspaces PRIMARY KEY ("key")
);

CREATE TRIGGER audit_entry_words_fulltext_added AFTER INSERT ON audit_entry_words BEGIN INSERT INTO audit_entry_words_fulltext(rowid, words) VALUES (new.id, new.words); END;

CREATE TRIGGER audit_entry_words_fulltext_changed AFTER UPDATE OF words ON audit_entry_words BEGIN INSERT INTO audit_entry_words_fulltext(audit_entry_words_fulltext, rowid, words) VALUES ('delete', old.id, old.words); INSERT INTO audit_entry_words_fulltext(rowid, words) VALUES (new.id, new.words); END;

CREATE TRIGGER audit_entry_words_fulltext_deleted AFTER DELETE ON audit_entry_words BEGIN INSERT INTO audit_entry_words_fulltext(audit_entry_words_fulltext, rowid, words) VALUES ('delete', old.id, old.words); END;

CREATE TRIGGER audit_turns_fulltext_added AFTER INSERT ON audit_turns BEGIN INSERT INTO audit_turns_fulltext(rowid, words) VALUES (new.id, new.words); END;

CREATE TRIGGER audit_turns_fulltext_changed AFTER UPDATE OF words ON audit_turns BEGIN INSERT INTO audit_turns_fulltext(audit_turns_fulltext, rowid, words) VALUES ('delete', old.id, old.words); INSERT INTO audit_turns_fulltext(rowid, words) VALUES (new.id, new.words); END;

CREATE TRIGGER audit_turns_fulltext_deleted AFTER DELETE ON audit_turns BEGIN INSERT INTO audit_turns_fulltext(audit_turns_fulltext, rowid, words) VALUES ('delete', old.id, old.words); END;

CREATE INDEX ix_agents_workspace ON agents (workspace);

CREATE INDEX ix_attempts_bucket_expires ON attempts (bucket, expires);

CREATE INDEX ix_attempts_expires ON attempts (expires);

CREATE INDEX ix_audit_entries_workspace_reference_sequence ON audit_entries (workspace, reference, sequence);

CREATE INDEX ix_audit_entries_workspace_time_sequence ON audit_entries (workspace, time, sequence);

CREATE INDEX ix_audit_entry_words_turn ON audit_entry_words (turn);

CREATE INDEX ix_audit_links_workspace_kind_key ON audit_links (workspace, kind, "key");

CREATE INDEX ix_audit_readings_workspace_form_last_id ON audit_readings (workspace, form, last_id);

CREATE INDEX ix_audit_turns_reference ON audit_turns (reference);

CREATE INDEX ix_case_submissions_case_id ON case_submissions (case_id);

CREATE INDEX ix_conversations_agent_id ON conversations (agent_id);

CREATE INDEX ix_conversations_form_id ON conversations (form_id);

CREATE INDEX ix_conversations_lease ON conversations (lease);

CREATE INDEX ix_conversations_submission_id ON conversations (submission_id);

CREATE INDEX ix_conversations_used ON conversations (used);

CREATE INDEX ix_conversations_user_id ON conversations (user_id);

CREATE INDEX ix_documents_owner ON documents (owner);

CREATE INDEX ix_embeddings_collection_id_model_batch ON embeddings (collection_id, model, batch);

CREATE INDEX ix_fillings_user_id ON fillings (user_id);

CREATE INDEX ix_form_beginnings_user_id ON form_beginnings (user_id);

CREATE INDEX ix_form_uploads_form_id ON form_uploads (form_id);

CREATE INDEX ix_form_uploads_send_by ON form_uploads (send_by);

CREATE INDEX ix_former_submitters_user_id ON former_submitters (user_id);

CREATE INDEX ix_former_uploaders_user_id ON former_uploaders (user_id);

CREATE INDEX ix_identities_user_id ON identities (user_id);

CREATE INDEX ix_jobs_collection_id ON jobs (collection_id);

CREATE INDEX ix_jobs_delivery_id ON jobs (delivery_id);

CREATE INDEX ix_jobs_document_id ON jobs (document_id);

CREATE INDEX ix_jobs_kind_due ON jobs (kind, due);

CREATE INDEX ix_jobs_kind_lane_due ON jobs (kind, lane, due);

CREATE INDEX ix_jobs_user_id ON jobs (user_id);

CREATE INDEX ix_mails_form_id_submission_id ON mails (form_id, submission_id);

CREATE INDEX ix_mails_origin ON mails (origin);

CREATE INDEX ix_mails_state_id ON mails (state, id);

CREATE INDEX ix_mails_submission_id_time ON mails (submission_id, time);

CREATE INDEX ix_mails_user_id ON mails (user_id);

CREATE INDEX ix_mails_workspace_id ON mails (workspace, id);

CREATE INDEX ix_passages_collection_id_lot ON passages (collection_id, lot);

CREATE INDEX ix_passages_record_id ON passages (record_id);

CREATE INDEX ix_record_values_collection_id_name_folded_record_id ON record_values (collection_id, name, folded, record_id);

CREATE INDEX ix_record_values_collection_id_name_type ON record_values (collection_id, name, type);

CREATE INDEX ix_record_values_record_id_name_folded ON record_values (record_id, name, folded);

CREATE INDEX ix_records_collection_id_indexed_with ON records (collection_id, indexed_with);

CREATE INDEX ix_records_collection_id_updated ON records (collection_id, updated);

CREATE INDEX ix_records_document_id ON records (document_id);

CREATE INDEX ix_records_state_collection_id ON records (state, collection_id);

CREATE INDEX ix_result_blocks_form_id ON result_blocks (form_id);

CREATE INDEX ix_result_series_block_id ON result_series (block_id);

CREATE INDEX ix_review_groups_group_key ON review_groups (group_key);

CREATE INDEX ix_stored_files_document_id ON stored_files (document_id);

CREATE INDEX ix_stored_files_tool_file_id ON stored_files (tool_file_id);

CREATE INDEX ix_submission_revisions_reviewer_id ON submission_revisions (reviewer_id);

CREATE INDEX ix_submissions_form_id_block_id_id ON submissions (form_id, block_id, id);

CREATE INDEX ix_submissions_form_id_is_packed_size ON submissions (form_id, is_packed, size);

CREATE INDEX ix_submissions_form_id_size ON submissions (form_id, size);

CREATE INDEX ix_submissions_form_id_state_id ON submissions (form_id, state, id);

CREATE INDEX ix_submissions_form_id_time ON submissions (form_id, time);

CREATE UNIQUE INDEX ix_submissions_reference_form_id ON submissions (reference, form_id);

CREATE INDEX ix_submissions_user_id ON submissions (user_id);

CREATE INDEX ix_submitted_files_form_id ON submitted_files (form_id);

CREATE INDEX ix_submitted_files_submission_id ON submitted_files (submission_id);

CREATE INDEX ix_tokens_expires ON tokens (expires);

CREATE INDEX ix_tokens_user_id ON tokens (user_id);

CREATE INDEX ix_tool_files_conversation_id ON tool_files (conversation_id);

CREATE UNIQUE INDEX ix_users_workspace_external_id ON users (workspace, external_id);

CREATE INDEX ix_webhook_deliveries_expires ON webhook_deliveries (expires);

CREATE INDEX ix_webhook_deliveries_form_id_submission_id ON webhook_deliveries (form_id, submission_id);

CREATE INDEX ix_webhook_deliveries_webhook_id_id ON webhook_deliveries (webhook_id, id);

CREATE INDEX ix_webhook_deliveries_webhook_id_state_id ON webhook_deliveries (webhook_id, state, id);

CREATE TRIGGER passages_fulltext_added AFTER INSERT ON passages BEGIN
                INSERT INTO passages_fulltext(rowid, terms) VALUES (new.id, new.terms); END;

CREATE TRIGGER passages_fulltext_deleted AFTER DELETE ON passages BEGIN
                INSERT INTO passages_fulltext(passages_fulltext, rowid, terms) VALUES ('delete', old.id, old.terms); END;

INSERT INTO alembic_version VALUES ('0027');
