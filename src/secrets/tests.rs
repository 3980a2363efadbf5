//! Each line of a table is an input, and after ` ⇒ ` what it becomes. A line without that stays as it is.

use std::borrow::Cow;

type Rule = fn(&str) -> Cow<'_, str>;

fn facet(json: &str) -> Cow<'_, str> {
    super::facet("custom", json)
}

fn check(rule: Rule, table: &str) {
    let mut faults = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (input, expected) = line.split_once(" ⇒ ").unwrap_or((line, line));
        for text in [input, expected] {
            let found = rule(text);
            if found != expected {
                faults.push(format!("{text}\n  gave {found}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const NAMES: &str = r"
    postgres://etl:hunter2@db:5432 ⇒ postgres://db:5432
    postgres://etl@db:5432 ⇒ postgres://db:5432
    postgres://etl:p@ss/w%2Fo#r?d@db.acme.com/shop ⇒ postgres://db.acme.com/shop
    postgresql+psycopg2://ann@acme.com:it's@db/shop ⇒ postgresql+psycopg2://db/shop
    redis://:hunter2@cache:6379/0 ⇒ redis://cache:6379/0
    mongodb://etl:12345@a:27017,b:27017/shop ⇒ mongodb://a:27017,b:27017/shop
    s3a://AKIA:/abc+d/ef@lake/raw ⇒ s3a://lake/raw
    https://ghp_abc@github.com/acme/etl ⇒ https://github.com/acme/etl
    etl:hunter2@db:5432 ⇒ db:5432
    etl:hunter2@tcp(db:3306)/shop ⇒ tcp(db:3306)/shop
    jdbc:oracle:thin:scott/ti@ger@//db:1521/orcl ⇒ jdbc:oracle:thin:@//db:1521/orcl
    oracle://scott/tiger@db ⇒ oracle://db
    oracle://scott/tiger@db:1521/orcl ⇒ oracle://db:1521/orcl
    jdbc:postgresql://db/shop?user=etl&password=hunter2 ⇒ jdbc:postgresql://db/shop
    jdbc:postgresql://db:5432/shop?password=a@b&ssl=true ⇒ jdbc:postgresql://db:5432/shop?ssl=true
    jdbc:sqlserver://db:1433;user=a@b;password={x;y}}z};databaseName=shop ⇒ jdbc:sqlserver://db:1433;databaseName=shop
    jdbc:db2://db:50000/shop:user=etl;password=hunter2; ⇒ jdbc:db2://db:50000/shop;
    jdbc:teradata://db/DATABASE=shop,USER=etl,PASSWORD=hunter2 ⇒ jdbc:teradata://db/DATABASE=shop
    Server=db;Pwd=hunter 2;Database=shop ⇒ Server=db;Database=shop
    host=db password='hunter 2' dbname=shop ⇒ host=db dbname=shop
    https://a.blob.core.windows.net/c/f?sv=2024&se=2026&sp=r&sig=abc%3D ⇒ https://a.blob.core.windows.net/c/f
    f.csv?versionId=3&X-Amz-Date=1&X-Amz-Credential=a&X-Amz-Signature=b ⇒ f.csv?versionId=3
    orders?api_key=hunter2&page=2 ⇒ orders?page=2
    password=hunter2 ⇒ ***
    postgres://etl:123#Abc@db ⇒ postgres://db
    postgres://etl:2024/Abc@db:5432 ⇒ postgres://db:5432
    postgres://etl:Abc d@db:5432 ⇒ postgres://db:5432
    postgres://etl:a@b.c/Abc@db ⇒ postgres://db
    mssql:///?odbc_connect=SERVER%3Dx%3BPWD%3DAbc%3BDATABASE%3Dy ⇒ mssql:///?odbc_connect=SERVER%3Dx%3BPWD%3D%3BDATABASE%3Dy
    sftp://acme:hunter2@host ⇒ sftp://acme@host
    /prices?token=hunter2 ⇒ /prices
    /prices?token=ETH&account_key=1234567
    reset_password=true/p
    oracle://db:1521/orders@link
    abfss://container@account.dfs.core.windows.net
    abfss://container@account.dfs.core.windows.net:443/a@b
    wasbs://container@account.blob.core.windows.net
    trino://db:None/shop?owner=ann@acme.com
    oci://bucket@tenancy
    s3://lake/ann@acme.com/logo@2x.png
    https://registry:8080/@acme/etl
    http://[::1]:80/a@b
    file://C:/Users/ann@acme.com
    bigquery://acme:shop.orders@1700000000
    docker://etl:1.0a@sha256:abc
    jdbc:oracle:thin:@db:1521/orcl
    mailto:ann@acme.com
    ann@acme.com
    @shop.public.stage/a
    transfers/token=ETH/api_key=7/dt=1
    token=ETH
    https://api/orders?user=5&key=7&partition_key=3&page_token=2&se=1
";

const PROSE: &str = r#"
    404 for https://hooks.slack.com/services/T0/B0/hunter2 today ⇒ 404 for https://hooks.slack.com/services/*** today
    POST https://api.telegram.org/bot123:hunter2/sendMessage ⇒ POST https://api.telegram.org/bot***
    cannot reach postgres://etl:hunter2@db:5432/shop, or 'mysql://a:b@c' ⇒ cannot reach postgres://db:5432/shop, or 'mysql://c'
    jdbc:postgresql://db/shop?user=etl&password=hunter2&ssl=1 ⇒ jdbc:postgresql://db/shop?user=etl&password=***&ssl=1
    https://a/b?sv=1&sig=abc%3D failed ⇒ https://a/b?sv=1&sig=*** failed
    AccountName=a;AccountKey=abc/d==;EndpointSuffix=x ⇒ AccountName=a;AccountKey=***;EndpointSuffix=x
    PGPASSWORD=a&b;c psql -h db ⇒ PGPASSWORD=*** psql -h db
    export API_TOKEN="a b" && run --password hunter2 --token=abc --verbose ⇒ export API_TOKEN="***" && run --password *** --token=*** --verbose
    --conf spark.hadoop.fs.azure.account.key.a.dfs.core.windows.net=abc x ⇒ --conf spark.hadoop.fs.azure.account.key.a.dfs.core.windows.net=*** x
    curl -H 'Authorization: Basic YTpi' -H "X-Api-Key: abc" ⇒ curl -H 'Authorization: Basic ***' -H "X-Api-Key: ***"
    curl -u etl:hunter2 https://api ⇒ curl -u etl:*** https://api
    curl  -u  etl:hunter2 -uetl:hunter3 --user=etl:hunter4 x ⇒ curl  -u  etl:*** -uetl:*** --user=etl:*** x
    sshpass -phunter2 rsync -pavz a ⇒ sshpass -p*** rsync -pavz a
    Command 'curl -fsSu etl:hunter2 x' failed ⇒ Command 'curl -fsSu etl:*** x' failed
    Command '['curl', '-u', 'etl:hunter2', 'x']' failed ⇒ Command '['curl', '-u', 'etl:***', 'x']' failed
    ('sshpass','-p','hunter2','ssh') ⇒ ('sshpass','-p','***','ssh')
    Command 'mysql -phunter2' failed ⇒ Command 'mysql -p***' failed
    a=$(curl --proxy-user "etl:two words" x) ⇒ a=$(curl --proxy-user "etl:***" x)
    SSHPASS=hunter2 sshpass -e ssh a ⇒ SSHPASS=*** sshpass -e ssh a
    curl -H 'Accept: a; b' -u etl:hunter2 x ⇒ curl -H 'Accept: a; b' -u etl:*** x
    mysql -u rsync -phunter2 ⇒ mysql -u rsync -p***
    curl -u 'etl':hunter2 x -H 'a: b' ⇒ curl -u 'etl':*** x -H 'a: b'
    curl x && docker run -u 1000:1000 y
    mysql -u etl -phunter2 shop ⇒ mysql -u etl -p*** shop
    /usr/bin/mysql -phunter2 && sshpass -p hunter2 ssh -p 22 a ⇒ /usr/bin/mysql -p*** && sshpass -p *** ssh -p 22 a
    sent Bearer eyJ0.a1.b2 in vain ⇒ sent Bearer *** in vain
    sqlplus -s scott/tiger@orcl ⇒ sqlplus -s @orcl
    {'user': 'etl', 'password': 'it\'s'} ⇒ {'user': 'etl', 'password': '***'}
    body {\"token\":\"abc\"} ⇒ body {\"token\":\"***\"}
    Map(password -> hunter2, user -> etl) ⇒ Map(password -> ***, user -> etl)
    Conn(password=hunter2, port=1) ⇒ Conn(password=***, port=1)
    read.option("password", "hunter2") ⇒ read.option("password", "***")
    PlainLoginModule required username="a" password="b"; ⇒ PlainLoginModule required username="a" password="***";
    password: hunter2 ⇒ password: ***
    error in CREATE USER a PASSWORD 'b' or IDENTIFIED BY 'c' ⇒ error in CREATE USER a PASSWORD '***' or IDENTIFIED BY '***'
    near CREDENTIALS 'aws_iam_role=a;aws_secret_access_key=b' ⇒ near CREDENTIALS 'aws_iam_role=a;aws_secret_access_key=***'
    -----BEGIN PRIVATE KEY-----abc-----END PRIVATE KEY----- ⇒ -----BEGIN PRIVATE KEY-----***-----END PRIVATE KEY-----
    cut short at password='hunt ⇒ cut short at password='***
    password authentication failed for user "etl"
    Password: the hash of it. The bearer of a token: anyone identified by name.
    Unexpected token: FROM, unexpected token 'a'
    arn:aws:secretsmanager:eu-west-1:1:secret:shop
    tokenizer=bert max_tokens=5 partition_key=day --password-file /a --token-ttl 5 mkdir -pv a
    s3://lake/token=ETH/a PWD=/home/etl password=${PASSWORD} token={{ var.value.token }} password=$PW
    url = "password=" + password
    password = read_password(path) or "password=<PASSWORD>"
    ssh://git@github.com/acme/etl by ann@acme.com
"#;

const SQL: &str = r#"
    insert into users (name, "password", note) values ('ann', 'hunter2', 'a'), ('bob', md5('hunter2'), lower('b')) ⇒ insert into users (name, "password", note) values ('ann', '***', 'a'), ('bob', md5('***'), lower('b'))
    insert into users (password, name) values (null, 'ann') on conflict (name) do update set note = lower('a')
    insert into u (tags, password) overriding system value values (array['a','b'], 'hunter2') ⇒ insert into u (tags, password) overriding system value values (array['a','b'], '***')
    insert into u ([name], [password]) values ('ann', N'hunter2') ⇒ insert into u ([name], [password]) values ('ann', N'***')
    select crypt('hunter2', gen_salt('bf')) ⇒ select crypt('***', gen_salt('bf'))
    COPY y FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=id;aws_secret_access_key=a/b+c;token=d' ⇒ COPY y FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=***;aws_secret_access_key=***;token=***'
    UNLOAD ('select a.token=b.token from a, b') TO 's3://b' SECRET_ACCESS_KEY 'a' SESSION_TOKEN 'b' ⇒ UNLOAD ('select a.token=b.token from a, b') TO 's3://b' SECRET_ACCESS_KEY '***' SESSION_TOKEN '***'
    COPY INTO @s FROM (SELECT a FROM t) CREDENTIALS=(AZURE_SAS_TOKEN='?sv=1') ENCRYPTION=(MASTER_KEY='a') ⇒ COPY INTO @s FROM (SELECT a FROM t) CREDENTIALS=(AZURE_SAS_TOKEN='***') ENCRYPTION=(MASTER_KEY='***')
    CREATE SECRET "s" (TYPE s3, SECRET 'a''b', REGION 'eu') ⇒ CREATE SECRET "s" (TYPE s3, SECRET '***', REGION 'eu')
    alter user a with password E'b\'c'; alter role b password $$x$$ ⇒ alter user a with password E'***'; alter role b password $$***$$
    select * from OPENROWSET('p', 'srv';'sa';'b', 'select 1'); select 'c' ⇒ select * from OPENROWSET('p', 'srv';'sa';'***', 'select 1'); select 'c'
    EXEC master.dbo.sp_addlinkedsrvlogin 'srv', 'false', NULL, 'sa', N'b' select 'c' ⇒ EXEC master.dbo.sp_addlinkedsrvlogin 'srv', 'false', NULL, 'sa', N'***' select 'c'
    exec sp_password 'a', 'b' select 'c' ⇒ exec sp_password '***', '***' select 'c'
    call admin.set_user_password('a', 'b'); call login('c') ⇒ call admin.set_user_password('***', '***'); call login('c')
    CREATE LOGIN a WITH PASSWORD = N'b' ⇒ CREATE LOGIN a WITH PASSWORD = N'***'
    CREATE USER a IDENTIFIED BY ti#ger; ⇒ CREATE USER a IDENTIFIED BY '***';
    GRANT SELECT, INSERT ON t TO a IDENTIFIED WITH plugin BY "b" ⇒ GRANT SELECT, INSERT ON t TO a IDENTIFIED WITH plugin BY "***"
    CREATE TABLE t USING jdbc OPTIONS (url "jdbc:mysql://a:b@db", password "c") ⇒ CREATE TABLE t USING jdbc OPTIONS (url "jdbc:mysql://db", password "***")
    CREATE TABLE t (password text) WITH ('password' = 'a', 'key.format' = 'json') ⇒ CREATE TABLE t (password text) WITH ('password' = '***', 'key.format' = 'json')
    SELECT * FROM dblink('host=a password=''b c'' port=1', 'select 1') ⇒ SELECT * FROM dblink('host=a password=''***'' port=1', 'select 1')
    SET fs.s3a.secret.key=a/b+c;SELECT 1 ⇒ SET fs.s3a.secret.key='***';SELECT 1
    SELECT * FROM s3('https://a', 'id', 'b', 'CSV'), mysql('a', 'b', 'c', 'd', 'e') ⇒ SELECT * FROM s3('https://a', 'id', '***', 'CSV'), mysql('a', 'b', 'c', 'd', '***')
    UPDATE users SET password = 'a' -- was password=b ⇒ UPDATE users SET password = '***' -- was password=***
    DO $$ BEGIN CREATE USER a PASSWORD 'b'; END $$ ⇒ DO $$ BEGIN CREATE USER a PASSWORD '***'; END $$
    SELECT 'a' LIKE b ESCAPE '\', f(token => 'c') ⇒ SELECT 'a' LIKE b ESCAPE '\', f(token => '***')
    CREATE PROCEDURE p() AS $$ BEGIN COPY t FROM 'b' SECRET_ACCESS_KEY 'a'; END $$ ⇒ CREATE PROCEDURE p() AS $$ BEGIN COPY t FROM 'b' SECRET_ACCESS_KEY '***'; END $$
    EXPLAIN UNLOAD ('select 1') TO 'b' SESSION_TOKEN 'a' ⇒ EXPLAIN UNLOAD ('select 1') TO 'b' SESSION_TOKEN '***'
    SET PASSWORD FOR 'a'@'b' = 'x'; ALTER USER a PASSWORD "x" ⇒ SET PASSWORD FOR 'a'@'b' = '***'; ALTER USER a PASSWORD "***"
    CREATE TABLE t AS FROM s JOIN u ON s.API_KEY = u.API_KEY |> SET password = other
    COPY y FROM 's3://b/k' CREDENTIALS 'aws_iam_role=arn:aws:iam::1:role/a'
    SELECT * FROM s3('https://a', 'CSV', 'a String')
    SELECT password, token "t", identified AS i FROM a JOIN b ON a.password=b.password AND a.token="b" WHERE token = 'ETH'
    UPDATE a SET password=b.password FROM b WHERE account_key = '7' AND kind IN ('password', 'token')
    CREATE VIEW v AS SELECT CASE WHEN kind = 'password' THEN 'yes' END, password = "hash" FROM t
    INSERT INTO t PARTITION (token='ETH') SELECT regexp_extract(url, 'token=([^&]+)') FROM u WHERE url LIKE '%token=%'
    COPY INTO t FROM 'abfss://container@account.dfs.core.windows.net/a'
    CREATE TABLE t (password varchar(9) DEFAULT 'none', secret_key text COMMENT 'Who knows')
"#;

const JSON: &str = r#"
    {"args":["curl","-u","etl:two words","x"]} ⇒ {"args":["curl","-u","etl:***","x"]}
    {"a":1.10,"password":"x\"y","db":{"clientSecret":"x","pwd":1234}} ⇒ {"a":1.10,"password":"***","db":{"clientSecret":"***","pwd":"***"}}
    [{"name":"AWS_SECRET_ACCESS_KEY","value":"x"},{"value":"x","key":"DB_PASS"},{"name":"HOME","value":"/a"}] ⇒ [{"name":"AWS_SECRET_ACCESS_KEY","value":"***"},{"value":"***","key":"DB_PASS"},{"name":"HOME","value":"/a"}]
    {"spark.hadoop.fs.s3a.secret.key":"x","spark.openlineage.transport.auth.apiKey":"x"} ⇒ {"spark.hadoop.fs.s3a.secret.key":"***","spark.openlineage.transport.auth.apiKey":"***"}
    {"AIRFLOW__CORE__FERNET_KEY":"x","GITHUB_TOKEN":"x","basic.auth.user.info":"a:b"} ⇒ {"AIRFLOW__CORE__FERNET_KEY":"***","GITHUB_TOKEN":"***","basic.auth.user.info":"***"}
    {"extra":"{\"token\": \"x\", \"n\": 1}"} ⇒ {"extra":"{\"token\": \"***\", \"n\": 1}"}
    {"args":["--password","x","--user","etl"],"conf":[["fs.s3a.secret.key","x"]]} ⇒ {"args":["--password","***","--user","etl"],"conf":[["fs.s3a.secret.key","***"]]}
    {"uri":"postgres:\/\/a:b@db","password":{"value":"x"}} ⇒ {"uri":"postgres://db","password":{"value":"***"}}
    {"namespace":"postgres://db?password=x","query":"-- a\ncreate user a password 'x'"} ⇒ {"namespace":"postgres://db","query":"-- a\ncreate user a password '***'"}
    {"env":{"STRIPE_KEY":"x","PARTITION_KEY":"day"},"ORDER_KEY":"7"} ⇒ {"env":{"STRIPE_KEY":"***","PARTITION_KEY":"day"},"ORDER_KEY":"7"}
    {"secrets":{"db":"x","name":"a"},"passwords":["x"],"DB_PW":"x","spark.executorEnv.STRIPE_KEY":"x"} ⇒ {"secrets":{"db":"***","name":"a"},"passwords":["***"],"DB_PW":"***","spark.executorEnv.STRIPE_KEY":"***"}
    {"sql":"// don't\nCOPY t FROM 'a' SESSION_TOKEN 'x';\n# it's new\nCREATE USER a IDENTIFIED BY 'x'"} ⇒ {"sql":"// don't\nCOPY t FROM 'a' SESSION_TOKEN '***';\n# it's new\nCREATE USER a IDENTIFIED BY '***'"}
    {"tags":["password:a:b","password=two words","token=abc123x","secret: hunter"]} ⇒ {"tags":["password:***","password=***","token=***","secret:***"]}
    {"tags":{"secret":"hunter","token":"x7Kq9Lm2","password":"secret123","pwd":"123"}} ⇒ {"tags":{"secret":"***","token":"***","password":"***","pwd":"***"}}
    {"tags":[{"key":"password","value":7391},{"key":"api_key","value":["x"]},["pwd","y"]]} ⇒ {"tags":[{"key":"password","value":"***"},{"key":"api_key","value":["***"]},["pwd","***"]]}
    {"labels":{"github_token":83920174},"tags":"gold,password=,x,pii"} ⇒ {"labels":{"github_token":"***"},"tags":"gold,password=,pii"}
    {"tags":"pii,password:hashed,finance,token:usdc,cookie:analytics,sas:migrated,quality_pass:gold,chain:mainnet"}
    {"tags":["Authorization: Bearer abc","token=abc-def-ghi",{"value":7391,"key":"pwd"}]} ⇒ {"tags":["Authorization:***","token=***",{"value":"***","key":"pwd"}]}
    {"tags":[{"key":"db","value":"Server=h;Pwd=x;Database=d"}]} ⇒ {"tags":[{"key":"db","value":"Server=h;Pwd=***;Database=d"}]}
    {"tags":["token=7abcdefghij","secret=ab12x","token=a1b2","db_pass=gold"]} ⇒ {"tags":["token=***","secret=***","token=***","db_pass=***"]}
    {"tags":["token=ETH","token=wBTC","cookie=Session","secret=n/a","dq_pass=98.5%","pass=fail","sas=9.4"]}
    {"tags":["token=1INCH","cookie=_gid","crypto_token=USDC"],"task":{"name":"rotate_password","values":"users"}}
    {"tags":[{"key":"token","name":"password","value":"hunter"}]} ⇒ {"tags":[{"key":"token","name":"password","value":"***"}]}
    {"tags":["secret=99.99","secret=gold","secret=x7q","vault_pass=fail"]} ⇒ {"tags":["secret=***","secret=***","secret=***","vault_pass=***"]}
    {"tags":"['pwd:hun',ter2', 'pii']"} ⇒ {"tags":"['pwd:***"}
    {"tags":["secret=admin","secret=00042","encryption_key=Sunshine"]} ⇒ {"tags":["secret=***","secret=***","encryption_key=***"]}
    {"tags":"['prod', 'token:usdc', 'pwd:x', 'finance', 'pwd:y']"} ⇒ {"tags":"['prod', 'token:usdc', 'pwd:***', 'finance', 'pwd:***']"}
    {"tags":[{"key":"pwd","value":"x","name":"db"},{"TagKey":"pwd","TagValue":"x"},{"key":"pwd","values":["x"]}]} ⇒ {"tags":[{"key":"pwd","value":"***","name":"db"},{"TagKey":"pwd","TagValue":"***"},{"key":"pwd","values":["***"]}]}
    {"metrics":[{"name":"rows_without_password","value":1234}]}
    {"tags":[{"Value":[{"s":"x"},7391],"Key":"pwd"},"cookie=third-party"]} ⇒ {"tags":[{"Value":[{"s":"***"},"***"],"Key":"pwd"},"cookie=third-party"]}
    {"env":[{"name":"DB_PASSWORD","value":7391}]} ⇒ {"env":[{"name":"DB_PASSWORD","value":"***"}]}
    {"labels":{"note":"api_key:x1"},"conf":[{"name":"password","value":7391},["pwd",7391]]} ⇒ {"labels":{"note":"api_key:***"},"conf":[{"name":"password","value":"***"},["pwd","***"]]}
    {"tags":["password=bcrypt","token=ERC20","password: PII","env:prod","urn:li:tag:credentials:restricted"]}
    {"tags":[{"key":"db_password","value":"hunter"}],"labels":{"api_key":"x1"}} ⇒ {"tags":[{"key":"db_password","value":"***"}],"labels":{"api_key":"***"}}
    {"tags":["api_key:x1",{"key":"GITHUB_TOKEN","value":"gh_A1b2C3d4E5f6"}],"labels":{"password":987654}} ⇒ {"tags":["api_key:***",{"key":"GITHUB_TOKEN","value":"***"}],"labels":{"password":"***"}}
    {"tags":["password:bcrypt","password:argon2id","token:ERC20","api_key:PII.TopSecret",{"key":"contains_password","value":"SHA-256"},{"key":"password","value":"sha256"},{"key":"token","value":"ETH"}]}
    {"fields":{"password":{"inputFields":[{"name":"users","field":"token"}]}}}
    {"fields":[{"name":"password","type":"text","description":"A secret"}],"columns":{"token":"Its id"}}
    {"tags":[{"key":"secret","value":"yes"},"secret","token"],"dimensions":{"token":"ETH"}}
    {"partition_key":"day","tokenizer":"bert","max_tokens":5,"token":7,"password":null,"has_password":"yes","secret":""}
    {"fs.s3a.aws.credentials.provider":"a.B","spark.authenticate.secret.file":"/a","secret_name":"shop","author":"ann@acme.com"}
    {"GOOGLE_APPLICATION_CREDENTIALS":"/keys/a.json","PWD":"/home/etl","primary_key":"id","key":"token"}
"#;

#[test]
fn names_lose_their_credentials_and_nothing_else() {
    check(super::name, NAMES);
}

#[test]
fn prose_is_masked() {
    check(super::prose, PROSE);
}

#[test]
fn sql_is_masked_in_its_literals() {
    check(super::sql, SQL);
}

#[test]
fn json_is_masked_by_its_keys() {
    check(facet, JSON);
}

#[test]
fn naming_rules_keep_their_wildcards() {
    let table = r#"
        namespace = "postgres://etl:hunter2@db*" ⇒ namespace = "postgres://db*"
        rename = [{ namespace = "postgres://*:*@*", to_namespace = "postgres://$3" }]
        pattern = 'a://[^:]+:[^@]+@b'
    "#;
    check(super::rules, table);
}

/// Pieces of the tables, spliced at random, are as odd as any input.
#[test]
fn any_text_is_taken_and_a_second_pass_changes_nothing() {
    let all = [NAMES, PROSE, SQL, JSON].concat();
    let lines = Vec::from_iter(all.lines().map(|line| Vec::from_iter(line.trim().chars())));
    let mut random = fastrand::Rng::with_seed(1);
    let mut faults = Vec::new();
    for _ in 0..3000 {
        let mut text = String::new();
        for _ in 0..3 {
            let line = &lines[random.usize(..lines.len())];
            text.extend(line.iter().skip(random.usize(..=line.len())).take(random.usize(..40)));
        }
        let json = serde_json::json!({"a": text, "query": text}).to_string();
        assert!(super::json::is_json(&facet(&json)), "{json}");
        let rules: [(Rule, &str); 4] =
            [(super::name, &text), (super::prose, &text), (super::sql, &text), (facet, &json)];
        for (number, (rule, text)) in rules.into_iter().enumerate() {
            let once = rule(text);
            if rule(&once) != once {
                faults.push(format!("rule {number}: {text}\n  gave {once}\n  then {}", rule(&once)));
            }
        }
    }
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults[..faults.len().min(20)].join("\n"));
}

#[test]
fn a_pair_in_a_list_is_a_setting_and_a_list_of_columns_is_not() {
    check(
        facet,
        r#"
        {"options":[["user","etl"],["password","b"]]} ⇒ {"options":[["user","etl"],["password","***"]]}
        {"picked":["password","email"],"keys":[["password","email","id"]],"columns":[["password","text"]]}
        "#,
    );
}
