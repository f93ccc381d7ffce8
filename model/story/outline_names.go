package story

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// What members' names say, in GOV.UK's schemas and in the Guardian's atoms.
var (
	titleNames = strings.Fields(`title name label heading heading_text header page_header facet_name radio_button_name divisionName
		yearNumber`)
	linkTextNames = strings.Fields("title name label text link_text heading content")
	addressNames  = strings.Fields("href url base_path path link web_url")

	// proseNames hold text, and containers hold other members. Neither gets a heading or a label.
	proseNames = markup.Set(`body summary description introduction introductory_paragraph intro explanation text content note notes
		change_note context hint_text cite value label prefix caption role country street_address locality region town_or_city
		state_or_county postal_code world_location strapline subtitle subtext secondary_corporate_information_pages speech_type_explanation
		mission_statement roll_call_introduction licence_short_description govspeak lead_paragraph more_info_contact_form
		more_info_email_address more_info_phone_number more_info_post_address more_info_webchat`)
	containers = markup.Set(`blocks contents items links list groups collections collection_groups child_section_groups child_sections
		content_ids steps nodes options variants sections sub_sections divisions years events allowed_values sub_facets facet_choices
		step_by_step_nav corporate_information_groups navigation_groups organisations_with_embassy_offices telephone_numbers
		ordered_promotional_features public_timestamp published_at public_updated_at date document_type flexible_sections
		contents_list item`)

	// machineNames are never shown. Nor is a member whose name matches machineName, unless it holds a sentence.
	machineNames = markup.Set(`id slug kind type style theme logic key keys filter reject sort format language locale brand crest tags
		headers headings header_links emphasised_organisations organisation related_mainstream_content political max_cache_time updated_at
		created_at reviewed_by synonyms abbreviation notes_for_editors instructions_to_publishers department_analytics_profile service_tiers
		lgil_override licence_identifier document_noun default_order default_documents_per_page format_name preposition short_name
		combine_mode option_lookup open_value closed_value subscriber_list govdelivery_title subscription_list_title_prefix email_filter_by
		email_filter_name topic_name facet_connector organisation_featuring_priority default_news_image second_level_ordering
		ordered_second_level_browse_pages assistance_available alternative_format_contact_email high_resolution_url next_node name_prefix
		logo_path seniority order start_button_text will_continue_on contact_groups attends_cabinet_type role_href separate_website
		superseded_organisations superseding_organisations parent_organisations child_organisations govuk_status govuk_closed_status
		brand_colour_class people_role_associations office_contact_associations formatted_title url_override taxon_base_path
		email_signup_choice label_text open_filter_on_load promotion_choice level typeLabel dateFormat entities meta_description share
		youtube_video_alt_text`)
	machineName = regexp.MustCompile(`(_id|Id|_ids|_slug|_code|_type|_types|_key|_colour|_order|_class|_identifier|_version)$` +
		`|^(filter|show)_`)
	// privateName matches what no reader is meant to see, whatever it says.
	privateName = regexp.MustCompile(`^(hidden|internal|tracking|analytics|ga4)_`)

	codesToSpell = markup.Set("state status category lgil_status document_type")
	phoneNames   = markup.Set("phone telephone telephone_number textphone international_phone fax")
	deadlines    = markup.Set("opening_date closing_date publish_time cancelled_at")

	attachmentLists = markup.Set("attachments featured_attachments final_outcome_attachments public_feedback_attachments document")
	historyLists    = markup.Set("change_history change_notes")
	startLinks      = markup.Set("transaction_start_link continuation_link")
	startLinkParts  = markup.Set("start_button_text will_continue_on")
)

// labels replace the labels that labelOf would derive from a member's name.
var labels = map[string]string{
	"attachments": "Attachments", "featured_attachments": "Documents", "document": "Download", "documents": "",
	"change_history": "Updates to this page", "change_notes": "Updates", "change_description": "Latest update",
	"latest_change_note": "Reason for the change", "reviewed_at": "Still current at", "external_related_links": "Elsewhere on the web",
	"number": "", "open_hours": "Opening times", "post_addresses": "Post", "phone_numbers": "Phone", "email_addresses": "Email",
	"contact_form_links": "Online", "facets": "Filters", "email_filter_facets": "What to get emails about", "link_url": "Respond online",
	"attachment_url": "Response form", "postal_address": "Write to", "held_on_another_website_url": "This is held on another website",
	"email_signup_link": "Get email alerts", "signup_link": "Get email alerts", "alternative_path": "Go to the page that replaces this",
	"alternative_url": "Go to the page for this", "final_outcome_detail": "Outcome", "final_outcome_documents": "Outcome documents",
	"final_outcome_attachments": "Outcome documents", "outcome_detail": "Outcome", "public_feedback_detail": "Feedback received",
	"public_feedback_documents": "Feedback documents", "public_feedback_attachments": "Feedback documents", "display_date": "Release date",
	"previous_display_date": "Previous date", "state": "Status", "speaker_without_profile": "Speaker",
	"need_to_know": "What you need to know", "social_media_links": "Follow us", "ordered_featured_links": "Featured links",
	"ordered_featured_documents": "Featured", "organisation_govuk_status": "Status", "url": "", "isbn": "ISBN",
	"brexit_no_deal_notice": "See also", "manual": "Manual", "publish_time": "To be published",
}

// ranks put an object's members in the order in which a reader expects them. Any other has the rank 0.
var ranks = func() map[string]int {
	ranks := map[string]int{}
	first := strings.Fields(`image public_timestamp published_at date role street_address locality town_or_city region state_or_county
		postal_code world_location number email summary description introduction introductory_paragraph body text transaction_start_link
		continuation_link final_outcome_detail outcome_detail final_outcome_documents final_outcome_attachments public_feedback_detail
		public_feedback_documents public_feedback_attachments contact_form_links more_info_contact_form email_addresses
		more_info_email_address phone_numbers more_info_phone_number post_addresses more_info_post_address`)
	for i, name := range first {
		ranks[name] = i - len(first)
	}
	last := strings.Fields(`featured_attachments attachments ways_to_respond external_related_links social_media_links change_history
		change_notes`)
	for i, name := range last {
		ranks[name] = i + 1
	}
	return ranks
}()

func isForMachines(name string, value jsontext.Value) bool {
	switch {
	case machineNames[name] || privateName.MatchString(snakeCase(name)):
		return true
	case name == "youtube_video_id":
		return false
	case proseNames[name] || containers[name] || !machineName.MatchString(name):
		return false
	}
	return !slices.ContainsFunc(listOf(value), isSentence)
}

func isSentence(value jsontext.Value) bool {
	return strings.Count(markup.Line(textOf(value, 200)), " ") >= 2
}

// ownWords matches the names of texts that speak for themselves.
var ownWords = regexp.MustCompile(`(text|_content|_label|_title|_heading)$|^link$`)

// labelOf is "" for a name that says nothing to a reader.
func labelOf(name string) string {
	name = snakeCase(name)
	needsNoLabel := proseNames[name] || containers[name]
	if label, known := labels[name]; known || needsNoLabel || ownWords.MatchString(name) {
		return label
	}
	name = strings.TrimPrefix(name, "ordered_")
	return humanised(strings.TrimSuffix(cmp.Or(strings.TrimSuffix(name, "_url"), name), "_link"))
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// snakeCase spells the Guardian's names as GOV.UK's are.
func snakeCase(name string) string {
	if name == strings.ToLower(name) || strings.ContainsAny(name, " _") {
		return name
	}
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
}

// isProseName reports whether a member is for readers even if it is one word in lower case.
func isProseName(name string) bool {
	return proseNames[name] || strings.HasSuffix(snakeCase(name), "_text")
}

func isPictureName(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), "image") || name == "logo" || name == "headshot"
}

// isPhone reports whether a member holds a phone number. A member called "number" must also have enough digits, since it may be a figure.
func isPhone(name, text string) bool {
	return phoneNames[name] || name == "number" && len(dial(text)) >= len("tel:123456")
}

var quantity = regexp.MustCompile(`year|amount|rate|Rating|price|number|^text$`)

// isQuantity reports whether a number with that name is meant for readers. Most are settings.
func isQuantity(name string) bool { return quantity.MatchString(name) }

var code = regexp.MustCompile(`^[a-z][a-z0-9]*([_./-][a-z0-9]+)*$`)

// isCode reports whether a text is one word in lower case, as slugs and enumerated values are.
func isCode(text string) bool { return len(text) < 200 && code.MatchString(text) }

func looksLikeMarkdown(text string) bool {
	text = "\n" + text
	return slices.ContainsFunc([]string{"](", "**", "\n##", "\n- ", "\n* "}, func(mark string) bool { return strings.Contains(text, mark) })
}

func timeIn(text string) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || len(text) > 40 || text[4] != '-' {
		return time.Time{}, false
	}
	return model.ParseTime(text)
}
