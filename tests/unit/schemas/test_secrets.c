#include <string.h>

#include "base/text.h"
#include "schemas/store/secrets.h"
#include "tests/unit/unit.h"

TEST(secrets_are_masked_and_the_rest_is_kept)
{
    static const struct {
        const char *command, *masked;
    } cases[] = {
        {"x --api-key=S -n 4", "x '--api-key=***' -n 4"},
        {"x --token S --size 4", "x --token '***' --size 4"},
        {"x -password -S1S2", "x -password '***'"},
        {"x '--password=S S,S&S'", "x '--password=***'"},
        {"x '--password=\"S\"S'", "x '--password=***'"},
        {"env HF_TOKEN=S AWS_SECRET_ACCESS_KEY=S x",
         "env 'HF_TOKEN=***' 'AWS_SECRET_ACCESS_KEY=***' x"},
        {"env PGPASSWORD=S API_KEY_2=S x", "env 'PGPASSWORD=***' 'API_KEY_2=***' x"},
        {"x +wandb.apiKey=S -Ddb.passWord=S", "x '+wandb.apiKey=***' '-Ddb.passWord=***'"},
        {"srun --export=ALL,HF_TOKEN=S,N=1 x", "srun '--export=ALL,HF_TOKEN=***,N=1' x"},
        {"x '+db.token=S S'", "x '+db.token=***'"},
        {"sh -c 'x --token=S\"S S\"S a'", "sh -c 'x --token=*** a'"},
        {"x --env=HF_TOKEN=S", "x '--env=HF_TOKEN=***'"},
        {"x --db=postgres://ann:S@S@host:5432/a", "x '--db=postgres://ann:***@host:5432/a'"},
        {"x redis://:S/S@host/0", "x 'redis://:***@host/0'"},
        {"x https://SSSSSSSSSSSSSSSSSSSSSSSS@host/a", "x 'https://***@host/a'"},
        {"x 'https://host/a?n=1&access_token=S&m=2'",
         "x 'https://host/a?n=1&access_token=***&m=2'"},
        {"x 'Server=a;Pwd=S;Uid=b'", "x 'Server=a;Pwd=***;Uid=b'"},
        {"curl -u ann:S -H 'Authorization: Bearer S'", "curl -u 'ann:***' -H 'Authorization: ***'"},
        {"x '{\"api_key\": \"S S\", \"n\": 1}'", "x '{\"api_key\": \"***\", \"n\": 1}'"},
        {"sh -c 'HF_TOKEN=S x -n 1'", "sh -c 'HF_TOKEN=*** x -n 1'"},
        {"sh -c 'x --secret \"S S\" | y'", "sh -c 'x --secret '\\''***'\\'' | y'"},
        {"sh -c 'curl -H \"X-Api-Key: S S\" a'", "sh -c 'curl -H \"X-Api-Key: ***\" a'"},
        {"python -c 'login(token=\"S\"); go()'", "python -c 'login(token=\"***\"); go()'"},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(secrets_mask(&arena, cases[i].command), cases[i].masked);
        assert_string_equal(secrets_mask(&arena, cases[i].masked), cases[i].masked);
    }
    arena_free(&arena);
}

TEST(ordinary_arguments_stay_as_they_are)
{
    static const char *const commands[] = {
        "x --max-tokens 128 --tokenizer gpt2 --eos-token '</s>' --max_new_tokens=5",
        "x --key-file a.pem --password-file=p --sort-key time --keys 1024 --monkey 3",
        "x --use-auth-token --passes 2 --author ann --bypass 1 --token= --password ''",
        "env PWD=/home/ann python -u train.py key token 'it'\\''s  so'",
        "x https://host:8080/a@b ssh://git@host/a 'http://[::1]:80/a@b' git@host:a",
        "docker run -u 1000:1000 image cub::Key::sort",
        "sh -c 'echo \"unclosed' '\\' \"",
        "",
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_string_equal(secrets_mask(&arena, commands[i]), commands[i]);
    assert_null(secrets_mask(&arena, NULL));
    arena_free(&arena);
}

TEST(no_depth_of_quoting_hides_a_secret)
{
    struct arena arena = {0};
    const char *command = "x --token hunter2";

    for (int depth = 0; depth < 10; depth++) {
        struct text outer = {0};

        text_add(&outer, "sh -c ");
        text_add_shell_word(&outer, command);
        command = arena_strdup(&arena, outer.data);
        text_free(&outer);
        assert_null(strstr(secrets_mask(&arena, command), "hunter2"));
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked_and_the_rest_is_kept),
        cmocka_unit_test(ordinary_arguments_stay_as_they_are),
        cmocka_unit_test(no_depth_of_quoting_hides_a_secret),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
