#include "profiler/formats/html.h"

#include "profiler/formats/safe_text.h"

extern const char page_css[], page_js[];

void html_begin(struct json *json, struct output *out)
{
    output_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                    "<title>warpstat</title>\n<style>\n");
    output_add(out, page_css);
    output_add(out, "</style>\n<noscript>This page draws itself with JavaScript.</noscript>\n"
                    "<main></main>\n<script id=\"data\" type=\"application/json\">");
    *json = (struct json){out, .in_html = true};
    json_object(json, NULL);
}

void html_text(struct json *json, const char *key, const char *string)
{
    struct text safe = {0};

    safe_text_add(&safe, string ? string : "");

    size_t length = safe_text_fit(text_string(&safe), HTML_TEXT_COLUMNS);
    if (length < safe.length) {
        safe.length = length;
        text_add(&safe, "...");
    }
    json_string(json, key, text_string(&safe));
    json->out->pending.failed |= safe.failed;
    text_free(&safe);
}

void html_style(struct json *json, enum style style)
{
    static const char *const classes[] = {
        [STYLE_PLAIN] = "",    [STYLE_BOLD] = "",           [STYLE_DIM] = "dim",
        [STYLE_GOOD] = "good", [STYLE_WARNING] = "warning", [STYLE_BAD] = "bad",
    };

    json_string(json, "style", classes[style]);
}

void html_fact(struct json *json, const char *topic, const char *text)
{
    if (!text || !*text)
        return;
    json_object(json, NULL);
    html_text(json, "topic", topic);
    html_text(json, "text", text);
    json_end_object(json);
}

void html_end(struct json *json, const char *const *scripts)
{
    json_end_object(json);
    output_add(json->out, "</script>\n<script>\n");
    output_add(json->out, page_js);
    for (; *scripts; scripts++)
        output_add(json->out, *scripts);
    output_add(json->out, "</script>\n</html>\n");
}
