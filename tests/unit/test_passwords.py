import re

import pytest

from pulumi_dbjobs.importing.passwords import passwords_in_arguments, passwords_in_calls, split_passwords
from tests.secrets_in_commands.commands import moved_by_import, read, score
from tests.support.files import CHECKOUT


@pytest.mark.parametrize(
    "marked",
    [
        "OPEN MASTER KEY DECRYPTION BY PASSWORD = N'<it''s>'",
        "EXEC sp_addlinkedsrvlogin @rmtpassword='<x y>', @useself='false'",
        "EXEC('ALTER LOGIN a WITH PASSWORD = ''<x>''')",
        "ALTER ROLE a PASSWORD '<x>'",
        "SELECT dblink('host=h password=<x> user=u', 'postgresql://u:<y>@h/db')",
        "OPENROWSET('MSOLEDBSQL', 'Server=s;Uid=u;Pwd=<x>;', 'Pwd={<a;b>}')",
        "sqlcmd -S s -U u -P <x> -p -Q go",
        'bcp t out f -U u -P"<x y>"',
        '$password = "<x>"',
        "CREATE USER a IDENTIFIED BY <x>;",
        "sqlplus -s scott/<tiger>@orcl @run.sql",
        "UPDATE users SET password = @new, password_hash = NULL WHERE password_expired = 1 -- password=@p",
        "Invoke-Sqlcmd -Username u -Password <Hunter2> -Query go",
        "'Server=s;Pwd=<a&b (c)>;Uid=u' 'Server=s; Password = <$x>;'",
        "DECLARE @password varchar(50) = '<Hunter2>'; PRINT '<Hunter2>'",
        "dtexec /F p.dtsx /DECRYPT <x>",
        r'/Par "\"CM.Src.Password\"";"\"<x y>\"" /Par "\"Pwd\"";<z>',
        r'/Par "\"$Project::PasswordFtp\"";<x> /Par Ftp_Pass;<y> /Par "\"TokenLifetime(Int32)\"";30 /Par Bypass;no',
        r'/SET "\"\Package.Variables[SecretKey].Value\"";"\"<x y>\""',
        "dblink('dbname=sales password=<sales>', 'delete from sales_tmp'); load('u', '<sales>'); DELETE FROM sales",
        "dblink('password=<sales1>', 'call load(<sales1>, sales1_tmp)')",
        "dblink('password=<Hunter2Zz>', 'load -x<Hunter2Zz>')",
        'ConvertTo-SecureString "<x>" -AsPlainText',
        "OPENROWSET('SQLOLEDB', 'srv';'sa';'<x>', 'SELECT 1')",
        "Invoke-Sqlcmd -Password $fromVault; set PWD=%FROM_ENV%",
        "users.set_password(v_user, '<it''s>'); log('done');",
        "change_pwd(p_user => 'scott', p_new => q'[<a'b>]');",
        "store_api_key('<k>'); -- it's a kind of key",
        "connect_to('north', p_pass => trim('<x>'));",
        "get_token('a,b', ','); check_password_expiry('HR');",
        "SELECT post(jsonb_build_object('x-cron-secret', '<sunshine>', 'Authorization', 'Bearer <moonlight>'))",
        "SELECT 1; SELECT push(1, secret => '<sunshine>'); EXEC push @a = 1, @token = '<moonlight>'",
        "ALTER ROLE a PASSWORD '<$1x>'; ALTER LOGIN b WITH PASSWORD = '<$ecret>'",
        "UPDATE a SET token=NULL, secret = 'expired', password=old_password, api_key = '' WHERE pwd = ''",
        "SELECT 1",
    ],
)
def test_passwords_are_found_and_nothing_else_changes(marked):
    command = re.sub("<|(?<!=)>", "", marked)
    assert split_passwords(command, lambda password: f"<{password}>", lambda text: text) == marked


@pytest.mark.parametrize(
    "marked",
    [
        # Keys and values
        "jsonb_build_object('apikey','<sb_secret_abc>','x-cron-secret','<k3J9>')",
        "json_build_object('kind', 'secret', 'x-tenant', f(1, 2), 'grant', 'password', 'x-trace', 'on')",
        "jsonb_build_object('apikey'::text, '<sunshine>'::text, 'password', '<moonlight>')",
        "EXEC('select jsonb_build_object(''kind'', ''api-token'', ''x-id'', 1)')",
        "DO $$ BEGIN PERFORM jsonb_build_object('kind', 'api-token', 'x-id', 1); END $$",
        "store_secret(jsonb_build_object('north', '<sunshine>'))",
        "hstore(ARRAY['x-token', 'x-id'], ARRAY['<sunshine>', '7'])",
        "json_object(ARRAY['kind', 'api-token', 'x-id', '7'])",
        "my_headers('apikey', '<my-secret-1>', 'x-cron-secret', '<k3J9>')",
        """post('{"kind":"api-token","x-id":"7"}')""",
        "JSON_OBJECT('kind' VALUE 'api-token', 'x-api-key' VALUE '<sunshine>')",
        "JSON_OBJECT('kind':'api-token', 'x-api-key':'<sunshine>')",
        # Strings built from parts
        """format('{"Authorization":"Bearer %s"}','<9f86d081884c7d659a2feaa0c55ad015>')""",
        """format($j${"day":"%s","apikey":"%s","id":"%s"}$j$, f(1, 'a'), '<sunshine>', 'north')""",
        "format('host=%2$s password=%1$s', '<sunshine>', 'north')",
        "format('ALTER ROLE %I PASSWORD %L', 'etl', '<sunshine>')",
        "format('postgresql://%s:%s@h/db', 'etl', '<sunshine>')",
        "SET @c = FORMATMESSAGE(N'bcp t out f -U %s -P %s', N'etl', N'<sunshine>')",
        "apex_string.format('https://h/a?day=%0&token=%1', 'monday', '<sunshine>')",
        """select '{"apikey":"' || '<sunshine>' || '","day":"' || 'monday' || '"}'""",
        "SET @c = 'Server=' + @s + ';Pwd=' + '<sunshine>' + ';Uid=' + 'etl'",
        "concat('https://h/a?token=', '<sun1>', '<shine2>', '&day=', 'monday')",
        "concat_ws(' ', 'Bearer', '<9f86d081884c7d65>')",
        "set_header(r, 'Authorization', 'Basic ' || encode('<etl:sunshine>'::bytea, 'base64'))",
        "replace('https://h/a?token={0}', '{0}', '<sunshine>')",
        "-- select 'https://h/a?token=' || '<sunshine>'",
        "select 'https://h/a?token=' || get('name') || '/more', format('password=%s user=%s', v, 'etl')",
        "select format('%s %s %9$s', 'a'), format(), concat(), replace('a'), hstore(), ARRAY[]) || (",
        # Names that only hint
        "get('https://f.example.net/api/run?code=<ZZ7kk29dkQ==>&day=monday2024')",
        "get('https://h/a?day=1&key=<zz6hunter2>&auth=<abcdefgh%3D>')",
        "get('https://h/a?code=DE&key=orders&country_code=SKU-10012&zip_code=10115'); EXEC a @Code = 'Region12'",
        "jsonb_build_object('X-Hook-Signature', '<zz6hunter2>', 'X-Idempotency-Key', 'nightly-1')",
        "set_header(r, 'X-Hub-Signature-256', '<sunshine>'); set_header(r, 'X-Signature-Method', 'sha256')",
        """curl -H "X-Admin-Key: <sunshine>" -d '{"hmac": "<zz6hunter2>", "signature": "Your DBA team"}'""",
    ],
)
def test_a_value_is_judged_by_the_name_that_the_server_will_give_it(marked):
    assert split_passwords(re.sub("[<>]", "", marked), "<{}>".format, str) == marked


def test_a_procedures_own_parameters_tell_which_string_is_the_password():
    sql = "sync('a,b', nvl(x, 'c'), /* , */ 'tiger', 'd'); set_password('scott', 'e', 'lion'); other('f', 'g', 'h');"
    assert passwords_in_calls(sql, lambda name: () if name == "other" else (3,)) == {"tiger", "lion"}


@pytest.mark.parametrize(
    ("command", "marked"),
    [
        ("/bin/load", ["Server=x;Password=<a>;", "b"]),
        ("/bin/load", ["--password", "<a b>", "c"]),
        ("/bin/sqlplus", ["-s", "scott/<tiger>", "@run.sql"]),
        ("/bin/sqlcmd", ["-P", "<a b>", "-Q", "go"]),
        ("/bin/load", ["scott/<tiger>@north"]),
        ("users.set_password", ["<scott>", "<tiger>"]),
        ("/bin/load", ["--bypass", "in/out", "dba@example.com", ""]),
    ],
)
def test_passwords_are_found_among_arguments(command, marked):
    values = [each.replace("<", "").replace(">", "") for each in marked]
    found = passwords_in_arguments(command, [(None, value) for value in values])
    spelled = [
        split_passwords(value, "<{}>".format, str, found=each) for value, each in zip(values, found, strict=True)
    ]
    assert spelled == marked


def scored(name):
    commands = read(name)
    return score(commands, [moved_by_import(each.text) for each in commands])


def test_the_commands_that_the_rules_were_tuned_on_fare_no_worse():
    _, missed, false_hits = scored("tuning")
    assert len(missed) <= 6, missed
    assert len(false_hits) <= 14, false_hits


def test_the_manual_has_the_figures_for_the_held_out_commands():
    total, missed, false_hits = scored("held_out")
    manual = (CHECKOUT / "docs/adopting.md").read_text(encoding="utf-8")
    assert f"which hold {total} secrets" in manual
    assert f"| `dbjobs import` | {len(missed)} | {len(false_hits)} |" in manual
