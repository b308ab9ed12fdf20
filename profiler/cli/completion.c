#include <string.h>

#include "profiler/cli/help.h"

#define ARCHITECTURES "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120"

/* The words that an option's value may be, if they are few. */
static const char *value_words(struct text *words, const struct cli_option *option)
{
    text_clear(words);
    if (option->kind == OPTION_CHOICE)
        help_add_choices(words, option, " ");
    else if (option->kind == OPTION_ARCH)
        text_add(words, ARCHITECTURES);
    return text_string(words);
}

static void print_bash_command(const struct command *command)
{
    struct text words = {0};

    printf("    %s)\n        options='--help", command->name);
    for (const struct cli_option *option = command->options; option->name; option++)
        printf(" --%s", option->name);
    puts("'\n        case $previous in");
    for (const struct cli_option *option = command->options; option->name; option++) {
        if (option->kind == OPTION_FLAG)
            continue;
        printf("        --%s", option->name);
        if (option->letter)
            printf(" | -%c", option->letter);
        if (option->kind == OPTION_PATH)
            puts(") return ;;");
        else
            printf(") _warpstat_offer '%s'; return ;;\n", value_words(&words, option));
    }
    puts("        esac ;;");
    text_free(&words);
}

void help_print_bash_completion(const struct command *const *commands)
{
    puts("# shellcheck shell=bash\n"
         "_warpstat_offer() {\n"
         "    compopt +o default 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"${COMP_WORDS[COMP_CWORD]#=}\")\n"
         "}\n\n"
         "_warpstat() {\n"
         "    local previous=${COMP_WORDS[COMP_CWORD - 1]} options='' word\n"
         "    COMPREPLY=()\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    for word in \"${COMP_WORDS[@]:0:COMP_CWORD}\"; do\n"
         "        [[ $word == -- ]] && return\n"
         "    done");
    printf("    if [[ $COMP_CWORD == 1 || $previous == help ]]; then\n        _warpstat_offer '");
    for (const struct command *const *command = commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("--help --version'\n        return\n    fi\n    case ${COMP_WORDS[1]} in");
    for (const struct command *const *command = commands; *command; command++)
        print_bash_command(*command);
    puts("    esac\n"
         "    if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then _warpstat_offer \"$options\"; fi\n"
         "}\n\n"
         "complete -o default -F _warpstat warpstat");
}

/* The first sentence, for the inside of a single-quoted zsh specification. */
static void print_zsh_text(const char *text)
{
    for (; *text && !(*text == '.' && (!text[1] || text[1] == ' ')); text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf(strchr("[]:\\", *text) ? "\\%c" : "%c", *text == '\n' ? ' ' : *text);
    }
}

static void print_zsh_option(const struct cli_option *option)
{
    const char *joint = option->kind == OPTION_FLAG ? "" : "=";
    struct text words = {0};

    printf("            %s", option->kind == OPTION_LIST ? "'*'" : "");
    if (option->letter)
        printf("{-%c,--%s%s}'[", option->letter, option->name, joint);
    else
        printf("'--%s%s[", option->name, joint);
    print_zsh_text(option->help);
    putchar(']');
    if (option->kind == OPTION_PATH)
        printf(":%s:_files", option->name);
    else if (*value_words(&words, option))
        printf(":%s:(%s)", option->name, text_string(&words));
    else if (option->kind != OPTION_FLAG)
        printf(":%s: ", option->name);
    puts("' \\");
    text_free(&words);
}

void help_print_zsh_completion(const struct command *const *commands)
{
    puts("#compdef warpstat\n\nif ((CURRENT == 2)); then\n    local -a names=(");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_zsh_text((*command)->summary);
        puts("'");
    }
    puts("    )\n    _describe command names\nelse\n    shift words\n    ((CURRENT--))\n"
         "    case $words[1] in");
    for (const struct command *const *command = commands; *command; command++) {
        printf("    %s)\n        _arguments -S '--help[Describe this command]' \\\n",
               (*command)->name);
        for (const struct cli_option *option = (*command)->options; option->name; option++)
            print_zsh_option(option);
        printf("            '%s' ;;\n",
               (*command)->wraps_program ? "*::program:_normal" : "*:file:_files");
    }
    puts("    esac\nfi");
}
