/*
 * A page that needs no other file and no network. Its data is one JSON object, which its script
 * turns into text nodes: no string is ever parsed as markup.
 */
#pragma once

#include "profiler/formats/json.h"

/* Longer strings are cut, so that a page's size follows from its number of rows. */
#define HTML_TEXT_COLUMNS 1000

/* Opens the data object. `json` is set up here. */
void html_begin(struct json *json, struct output *out);
/* As json_string, with controls and malformed bytes spelled out as in a terminal. */
void html_text(struct json *json, const char *key, const char *string);
/* The key "style", as the name of a class in page.css. */
void html_style(struct json *json, enum style style);
/* An item for the line under the page's headline; nothing where the text is NULL or empty. */
void html_fact(struct json *json, const char *topic, const char *text);
/* The scripts, up to a NULL, run after page.js, and find the object in `data`. */
void html_end(struct json *json, const char *const *scripts);
