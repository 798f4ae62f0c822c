#include "gate/analysis/change_record.h"
#include "gate/package/lock_file.h"
#include "tests/unit/check.h"
#include "util/text.h"

static char *list_packages(const char *path, const char *text)
{
    AUTO_PACKAGE_LIST packages = {0};
    struct buffer out = {0};

    lock_file_read(path, text, &packages);
    for (size_t i = 0; i < packages.names.count; i++) {
        AUTO_FREE char *versions = strlist_join(&packages.versions[i], ",");

        buffer_printf(&out, "%s%s=%s", i ? " " : "", packages.names.keys[i].bytes, versions);
    }
    return buffer_detach(&out);
}

static void lock_files_are_read(UNUSED void **state)
{
    static const char *const rows[][3] = {
        {"api/package-lock.json",
         "{\"packages\": {\"\": {\"version\": \"1\"}, \"node_modules/@a/b\": {\"version\": \"2\"}, "
         "\"node_modules/c/node_modules/@a/b\": {\"version\": \"3\"}}}",
         "@a/b=2,3"},
        {"package-lock.json",
         "{\"dependencies\": {\"a\": {\"version\": \"1\", \"dependencies\": {\"b\": {\"version\": "
         "\"2\"}}}}}",
         "a=1 b=2"},
        {"package-lock.json", "<<<<<<< HEAD", ""},
        {"package.json", "{\"dependencies\": {\"a\": \"^1.2\"}}", "a=^1.2"},
        {"pnpm-lock.yaml",
         "importers:\n  .:\n    dependencies:\n      a:\n        version: 1.0.0\npackages:\n"
         "  '@s/b@2.0.0':\n  a@1.0.0(c@3.0.0):\n  /d@4.0.0:\n  /@s/e/5.0.0_c@3.0.0:\n",
         "@s/b=2.0.0 a=1.0.0 d=4.0.0 @s/e=5.0.0"},
        {"yarn.lock",
         "__metadata:\n  version: 8\n\n\"@s/a@^1\", \"@s/a@^1.1\":\n  version \"1.2.0\"\n"
         "\"b@npm:^2\":\n  version: 2.0.1\n",
         "@s/a=1.2.0 b=2.0.1"},
        {"go.mod",
         "module example.com/shop\ngo 1.22\nrequire example.com/a v1.0.0\nrequire (\n"
         "\texample.com/b/v2 v2.1.0 // indirect\n)\nreplace example.com/c => example.com/d "
         "v0.3.0\n",
         "example.com/a=v1.0.0 example.com/b/v2=v2.1.0 example.com/c=v0.3.0"},
        {"Cargo.lock", "version = 4\n[[package]]\nname = \"a-b\"\nversion = \"0.1.0\"\n",
         "a-b=0.1.0"},
        {"uv.lock", "version = 1\r\n[[package]]\r\nname = \"a\"\r\nversion = \"2\"\r\n", "a=2"},
        {"requirements/base.txt",
         "# a==0\nPyJWT[crypto]==2.8.0 \\\n    --hash=sha256:00\nb>=1\nc == 3 ; os_name == 'x'\n",
         "PyJWT=2.8.0 c=3"},
        {"Pipfile.lock", "{\"default\": {\"a\": {\"version\": \"==1\"}}}", "a=1"},
        {"pom.xml",
         "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>"
         "<exclusions><exclusion><groupId>x</groupId></exclusion></exclusions>"
         "<version>${v}</version></dependency></dependencies>"
         "<properties><v> 2.1 </v></properties></project>",
         "g:a=2.1"},
        {"gradle/libs.versions.toml",
         "[versions]\nv = \"1\"\n[libraries]\na = { module = \"g:a\", version.ref = \"v\" }\n"
         "b = { group = \"g\", name = \"b\", version = \"2\" }\nc = \"g:c:3\" # new\n",
         "g:a=1 g:b=2 g:c=3"},
        {"gradle.lockfile", "# see: a:b\ng:a:1.0=runtimeClasspath\nempty=\n", "g:a=1.0"},
        {"build.gradle.kts", "dependencies {\n  implementation(\"g:a:1.0\")\n}\n", "g:a=1.0"},
        {"Gemfile.lock", "GEM\n  specs:\n    a (1.2-x86_64-linux)\n      b (~> 2)\n", "a=1.2"},
        {"composer.lock", "{\"packages\": [{\"name\": \"a/b\", \"version\": \"v1\"}]}", "a/b=v1"},
        {"notes.txt", "a==1\n", ""},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *found = list_packages(rows[i][0], rows[i][1]);

        if (!text_equal(found, rows[i][2]))
            fail_msg("%s: %s", rows[i][0], found);
    }
}

static void functions_belong_to_packages(UNUSED void **state)
{
    static const struct {
        const char *ecosystem, *package, *function, *file;
        bool belongs;
    } rows[] = {
        {"npm", "jws", "f", "/a/node_modules/jwt/node_modules/jws/lib/a.js", true},
        {"npm", "jwt", "f", "/a/node_modules/jwt/node_modules/jws/lib/a.js", false},
        {"npm", "pg", "f", "/a/node_modules/pg-pool/index.js", false},
        {"go", "gopkg.in/yaml.v3", "gopkg.in/yaml%2ev3.Unmarshal", "", true},
        {"go", "example.com/a", "example.com/a/sub.F", "", true},
        {"go", "example.com/a", "example.com/ab.F", "", false},
        {"cargo", "serde-json", "<serde_json::Value as X>::f", "", true},
        {"cargo", "serde", "f", "/c/serde-json-1.0.0/src/a.rs", false},
        {"cargo", "serde", "f", "/c/serde-1.0.0/src/a.rs", true},
        {"pypi", "PyJWT", "decode", "/v/site-packages/jwt/api_jws.py", true},
        {"pypi", "Pillow", "open", "/v/site-packages/PIL/Image.py", true},
        {"pypi", "Flask", "f", "/v/site-packages/flask_login/a.py", false},
        {"maven", "com.fasterxml.jackson.core:jackson-databind",
         "com.fasterxml.jackson.databind.ObjectMapper.readValue", "", true},
        {"maven", "org.apache.commons:commons-lang3", "org.apache.kafka.Client.send", "", false},
        {"gem", "rack", "call", "/g/gems/rack-3.0.1/lib/rack.rb", true},
        {"gem", "rack", "call", "/g/gems/rack-test-2.0.1/lib/a.rb", false},
        {"composer", "twig/twig", "f", "/a/vendor/twig/twig/src/A.php", true},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        const struct ecosystem *ecosystem = ecosystem_find(rows[i].ecosystem);
        struct dataset_function function = {.name = rows[i].function, .file = rows[i].file};

        require(ecosystem);
        if ((ecosystem->score(rows[i].package, &function) > 0) != rows[i].belongs)
            fail_msg("%s: %s %s", rows[i].package, rows[i].function, rows[i].file);
    }
}

static void a_saved_change_keeps_its_packages(UNUSED void **state)
{
    AUTO_FREE char *path = source_path("fixtures/packages-1/change.json");
    struct dataset_function function = {.name = "lt", .file = "/a/node_modules/semver/lt.js"};
    struct change_record record;

    assert_succeeds(change_record_load(&record, path, &err));

    const struct package_update *update = package_updates_find(&record.packages, &function);

    require(update);
    assert_string_equal(update->versions[SIDE_BASELINE], "5.7.3");
    assert_string_equal(update->file, "package-lock.json");
    change_record_release(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lock_files_are_read),
        cmocka_unit_test(functions_belong_to_packages),
        cmocka_unit_test(a_saved_change_keeps_its_packages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
