#include "scorch/base/secrets.h"

#include <gmock/gmock.h>

namespace scorch {
namespace {

using testing::HasSubstr;

TEST(Secrets, AreMaskedAndTheRestOfTheCommandStays) {
  // "#" stands for the secret.
  for (const std::string pattern : {
           "app --password=# --port 80",
           "app --token # input.txt",
           "app -passwd #",
           "env PGPASSWORD=# AWS_SECRET_ACCESS_KEY=# GH_TOKEN=# psql",
           "java -Ddb.password=# -Djavax.net.ssl.keyStorePassword=# Main",
           "app --apiKey=# --api-key # --client_secret=#",
           "docker run --env=DB_PASS=# image",
           "psql postgres://ann:#@db:5432/shop",
           "app --cache=redis://:#@cache/0",
           "git clone https://#@example.com/a.git",
           "git clone https://x-access-token:#@example.com/a.git",
           "curl 'https://example.com/?page=2&access_token=#&lang=en'",
           "app 'Server=db;Password=#;Database=shop'",
           "app 'ann:#@tcp(db)/shop'",
           "curl -H 'X-Api-Key: #' example.com",
           "curl -u ann:# example.com",
           R"(curl -d '{"user": "ann", "password": "#", "n": 1}')",
           "mysql -uroot -p# shop",
           "sshpass -p # ssh db",
           "sh -c 'TOKEN=# ./app --secret # && echo done'",
           "curl -H Authorization: # # example.com",
       }) {
    const auto with = [&](const std::string& secret) {
      std::string text = pattern;
      for (size_t at = 0; (at = text.find('#')) != std::string::npos;) text.replace(at, 1, secret);
      return text;
    };
    const bool has_scheme = pattern.find("# #") != std::string::npos;
    EXPECT_EQ(without_secrets(with(has_scheme ? "Bearer" : "hunter2")), with("REDACTED"));
    EXPECT_EQ(without_secrets(with("REDACTED")), with("REDACTED"));
  }
}

TEST(Secrets, NoPartOfAnAwkwardOneIsLeft) {
  for (const char* command : {
           "app '--password=one hunter2&hunter2;hunter2'",
           "app --password 'one hunter2'",
           "app --token -hunter2",
           R"(app '--password=it'\''s hunter2')",
           "curl -H 'Authorization: Bearer hunter2'",
           "curl '-HAuthorization: Basic hunter2'",
           "wget '--header=Proxy-Authorization: Basic hunter2'",
           "curl -H Authorization:hunter2",
           "app mysql://ann:a@b/hunter2@db/shop",
           "app mysql://ann:hunter2/hunter2@db/shop",
           R"(bash -lc 'curl -H "Authorization: Bearer hunter2" x')",
           R"(ssh db 'cd /srv; PASSWORD="one hunter2" ./app')",
           "psql 'host=db password=hunter2'",
           "app '--password=unclosed hunter2",
       })
    EXPECT_THAT(without_secrets(command), testing::Not(HasSubstr("hunter2"))) << command;
}

TEST(Secrets, OrdinaryCommandsAreUntouched) {
  for (const char* command : {
           "./bench --max-tokens 100 --tokenizer=bpe --author ann --keyframes=5",
           "app --password-file /run/pw --no-auth serve --password-stdin input",
           "curl http://example.com:8080/people/ann@example.com ssh://git@example.com/a",
           "sh -c 'make -j8 && ./app  \"two words\"'",
           "mkdir -p out",
           "app --ask-password --verbose",
           "test --gtest_filter=auth::Login",
       })
    EXPECT_EQ(without_secrets(command), command);
}

}  // namespace
}  // namespace scorch
