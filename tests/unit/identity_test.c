#include "profile/identity/match.h"
#include "profile/identity/scopes.h"
#include "tests/unit/check.h"

enum { MOST_ON_A_SIDE = 4 };

static const char *const spellings[][2] = {
    {"xmit.isra.102.part.103", "xmit"},
    {"xmit.isra.12_[k]", "xmit"},
    {"_Z8checksumi.constprop.0", "checksum"},
    {"work(int) [clone .cold]", "work"},
    {"work(int)+693", "work"},
    {"tree(int)<0000000000002f00>", "tree"},
    {"_ZN3geo10accumulateIdEET_RKSt6vectorIS1_SaIS1_EE", "geo::accumulate<double>"},
    {"_ZNK1A4nameB5cxx11Ev", "A::name"},
    {"_ZN1AclEi", "A::operator()"},
    {"A::operator()", "A::operator()"},
    {"_ZN12_GLOBAL__N_13fibEi", "(anonymous namespace)::fib"},
    {"foo<(kind)0>::bar", "foo<(kind)0>::bar"},
    {"std::vector<A<int> >::size() const", "std::vector<A<int>>::size"},
    {"_ZN6ledger3fib17h50b2a46f5b26e4ebE.llvm.567", "ledger::fib"},
    {"_RNvCsf89E7Moo9lV_6ledger3fib", "ledger::fib"},
    {"ledger[b03f15e515d621f5]::fib", "ledger::fib"},
    {"ledger::fib::ha0094f5aac160492", "ledger::fib"},
    {"<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"},
    {"alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"},
    {"run::{{closure}}", "run::{closure}"},
    {"lib.rs:93 - ledger::fib", "ledger::fib"},
    {"main.Map[go.shape.struct { ID int }].Get", "main.Map[...].Get"},
    {"net/http.(*conn).serve", "net/http.(*conn).serve"},
    {"github.com/acme/Shop.Run", "github.com/acme/Shop.Run"},
    {"main.partition", "main.partition"},
    {"runtime.memmove.abi0", "runtime.memmove"},
    {"Lcom/shop/Orders;.price", "com.shop.Orders.price"},
    {"Lcom/shop/Orders;::price", "com.shop.Orders.price"},
    {"com/shop/Orders:.price_[j]", "com.shop.Orders.price"},
    {"com/shop/Orders.price", "com.shop.Orders.price"},
    {"long com.shop.Orders.price(int[])", "com.shop.Orders.price"},
    {"com.shop.Orders$$Lambda$90+0x00007f50bc007400/846947180.run", "com.shop.Orders$$Lambda.run"},
    {"libc.so.6.__GI___libc_write", "write"},
    {"JS:*GET /cart; v2 /srv/work.js:4:39", "GET /cart; v2"},
    {"block in rank - /srv/news.rb:12", "block in rank"},
    {"each [c function] - (unknown)", "each [c function]"},
    {"(anonymous in app.get '/a/:id')", "(anonymous in app.get '/a/:id')"},
    {"LazyCompile:~ node:internal/main:1", "(anonymous)"},
    {"fib (shop/pricing.py:3)", "fib"},
    {"uint8[] [Shop] Shop.Cart::Total(string[])[OptimizedTier1]", "Shop.Cart.Total"},
    {"instance void [System.Private.CoreLib] System.List`1[System.__Canon]::Add(!0)[QuickJitted]",
     "System.List`1.Add"},
    {"py::Cart.total:/srv/pricing.py", "total"},
    {"shop/pricing.py:fib:12", "fib"},
    {"__memcpy_evex_unaligned_erms", "memmove"},
    {"cfree@GLIBC_2.2.5", "free"},
    {"__schedule", "__schedule"},
    {"0x7f5db5cd44a3", "[unknown]"},
    {"io/shop/Context$$Lambda$lambda$wrap$2$932056545.0x00007f20c6f8da3e.call",
     "io.shop.Context$$Lambda$lambda$wrap$2.call"},
    {"com/shop/Orders$$Lambda$12/1234.add", "com.shop.Orders$$Lambda.add"},
    {"com/shop/Orders$$Lambda$_.accede", "com.shop.Orders$$Lambda.accede"},
    {"com.shop.Orders$$Lambda$a1b2c3d4e5f60718293a.run", "com.shop.Orders$$Lambda.run"},
    {"java/lang/invoke/LambdaForm$MH/0x0000000801346000.invoke",
     "java.lang.invoke.LambdaForm$MH.invoke"},
    {"java.lang.invoke.LambdaForm$DMH.1523554304.invokeStatic",
     "java.lang.invoke.LambdaForm$DMH.invokeStatic"},
    {"jdk/internal/reflect/GeneratedMethodAccessor740.invoke",
     "jdk.internal.reflect.GeneratedMethodAccessor.invoke"},
    {"jdk/proxy2/$Proxy87.find", "jdk.proxy.$Proxy.find"},
    {"shop.Orders$$EnhancerBySpringCGLIB$$1a2b3c4d.price",
     "shop.Orders$$EnhancerBySpringCGLIB$$.price"},
    {"shop.Order$HibernateProxy$Xk3fQz9a.getId", "shop.Order$HibernateProxy$.getId"},
    {"shop.Orders$ProxyFactory.create", "shop.Orders$ProxyFactory.create"},
    {"shop.Orders$1.run", "shop.Orders$1.run"},
    {"_app_views_show_html_erb___4213964_70123", "_app_views_show_html_erb__"},
    {"#<Class:0x00007f2a4c0b1d28>#call", "#<Class>#call"},
    {"_cgo_0b49d6ed4a0b_Cfunc_step", "_cgo_Cfunc_step"},
    {"bpf_prog_6deef7357e7b4530_filter", "bpf_prog_filter"},
    {"[librocksdbjni8371920465.so]", "[librocksdbjni.so]"},
    {"[perf-4242.map]", "[unknown]"},
    {"_$LT$shop..Cart$u20$as$u20$core..clone..Clone$GT$::clone::h0123456789abcdef",
     "<shop::Cart as core::clone::Clone>::clone"},
    {"run::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef.llvm.12", "run::{closure}"},
    {"run::_{{closure}}", "run::{closure}"},
    {"core::ptr::drop_in_place$LT$shop..Cart$GT$", "core::ptr::drop_in_place"},
    {"shop.A$C$1.run", "shop.A$C$1.run"},
    {"work(int) (.cold.1)", "work"},
    {"_ZN3geo4normERKSt6vec", "geo::norm"},
    {"libc.so.1`write+0x15", "write"},
    {"Shop!Shop.Cart`1.Add(int32)", "Shop!Shop.Cart`1.Add"},
    {"grow<0000000000002f00>[inline]", "grow"},
    {":(idle):0", "(idle)"},
    {"./app.js:(anonymous:L#3:C#14):3", "(anonymous)"},
};

static void spellings_are_cleaned(UNUSED void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
        AUTO_FREE char *name = function_display_name(&(struct profile_function){spellings[i][0]});

        assert_string_equal(name, spellings[i][1]);
    }
}

struct spelling {
    const char *name;
    const char *file;
    uint32_t line;
};

/* A letter for each function, in order of first sight: "ab|ba". */
static char *match(const struct spelling sides[SIDE_COUNT][MOST_ON_A_SIDE])
{
    struct parsed_name names[SIDE_COUNT * MOST_ON_A_SIDE];
    struct symbol_table symbols = {0};
    struct arena arena = {0};
    struct buffer letters = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        symbol_table_start_profile(&symbols);
        for (size_t i = 0; i < MOST_ON_A_SIDE && sides[side][i].name; i++) {
            const struct spelling *row = &sides[side][i];
            struct profile_function function = {row->name, row->file ? row->file : "", "",
                                                row->line};

            names[symbol_table_add(&symbols, &function, side, false)] =
                name_parse(&function, &arena);
        }
    }
    scopes_complete(&symbols, names);

    struct matching matching = match_symbols(&symbols, names, &arena);

    for (size_t s = 0; s < symbols.count; s++) {
        if (s > 0 && symbols.items[s].side != symbols.items[s - 1].side)
            buffer_add_char(&letters, '|');
        buffer_add_char(&letters, (char)('a' + matching.function_of_symbol[s]));
    }
    free(matching.functions);
    free(matching.function_of_symbol);
    symbol_table_release(&symbols);
    arena_release(&arena);
    return buffer_detach(&letters);
}

static void functions_match_across_builds_and_profilers(UNUSED void **state)
{
    static const struct {
        const char *label;
        const char *letters;
        struct spelling sides[SIDE_COUNT][MOST_ON_A_SIDE];
    } cases[] = {
        {"overloads", "ab|ba", {{{"f(int)"}, {"f(char)"}}, {{"_Z1fc"}, {"_Z1fi"}}}},
        {"overloads that perf cannot tell", "a|aa", {{{"f"}}, {{"_Z1fc"}, {"_Z1fi"}}}},
        {"Go instances", "a|b", {{{"m.Sum[go.shape.int]"}}, {{"m.Sum[go.shape.float64]"}}}},
        {"a Go struct gains a field",
         "a|a",
         {{{"m.F[go.shape.struct { A int }]"}}, {{"m.F[go.shape.struct { A int; B int }]"}}}},
        {"a Go function moves", "a|a", {{{"m.F", "/x/a.go", 3}}, {{"m.F", "/y/b.go", 9}}}},
        {"static functions, in other checkouts",
         "ab|ba",
         {{{"init", "/tmp/base/a.c", 3}, {"init", "/tmp/base/b.c", 3}},
          {{"init", "../b.c", 7}, {"init", "/ci/new/a.c", 5}}}},
        {"static functions that one side cannot place",
         "a|aa",
         {{{"init"}}, {{"init", "a.c"}, {"init", "b.c"}}}},
        {"files of one name",
         "ab|ba",
         {{{"get", "/old/v1/api.py"}, {"get", "/old/v2/api.py"}},
          {{"get (v2/api.py:8)"}, {"get (v1/api.py:8)"}}}},
        {"a header that is reached by two paths",
         "aa|a",
         {{{"trim", "/r/src/chunk.h"}, {"trim", "/r/build/../src/chunk.h"}},
          {{"trim", "/r/src/chunk.h"}}}},
        {"running lines", "aa|a", {{{"f (a.py:3)"}, {"f (a.py:5)"}}, {{"f (/new/a.py:8)"}}}},
        {"a perf map and a cpuprofile",
         "aab|ab",
         {{{"JS:~render /a/w.js:2:9"}, {"JS:*render /a/w.js:2:9"}, {"JS:*render /a/w.js:7:9"}},
          {{"render", "file:///b/w.js", 12}, {"render", "file:///b/w.js", 17}}}},
        {"a neighbour shows the shift",
         "abc|acd",
         {{{"top", "w.js", 1}, {"(anonymous)", "w.js", 10}, {"(anonymous)", "w.js", 20}},
          {{"top", "w.js", 11}, {"(anonymous)", "w.js", 30}, {"(anonymous)", "w.js", 40}}}},
        {"evaluated code beside scripts",
         "abc|ab",
         {{{"(anonymous)", "a.js", 3}, {"(anonymous)", "b.js", 3}, {"(anonymous)"}},
          {{"(anonymous)", "a.js", 3}, {"(anonymous)", "b.js", 3}}}},
        {"rbspy's running lines",
         "aab|a",
         {{{"rank - /a/n.rb:3"}, {"rank - /a/n.rb:5"}, {"rank - /a/m.rb:5"}},
          {{"rank - /b/n.rb:8"}}}},
        {"another line and column", "a|b", {{{"JS:f /w.js:2:155"}}, {{"JS:f /w.js:3:18"}}}},
        {"an inlined frame without its scope", "a|a", {{{"norm"}}, {{"_ZN3geo4normEv"}}}},
        {"two scopes that it could have", "a|bc", {{{"norm"}}, {{"a::norm"}, {"b::norm"}}}},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *letters = match(cases[i].sides);

        if (strcmp(letters, cases[i].letters) != 0)
            fail_msg("%s: %s, not %s", cases[i].label, letters, cases[i].letters);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_are_cleaned),
        cmocka_unit_test(functions_match_across_builds_and_profilers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
