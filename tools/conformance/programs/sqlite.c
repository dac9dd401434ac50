/* Fills an in-memory shop with SIZE orders, then queries, changes and checks it. */
#include "driver.h"
#include "sqlite3.h"

static const char *const SCHEMA =
    "create table customers(id integer primary key, name text not null, region int);"
    "create table orders(id integer primary key, customer int, price real, note text);"
    "create table audit(id int, price real);"
    "create index orders_by_customer on orders(customer, price);"
    "create trigger keep before delete on orders begin"
    "  insert into audit values(old.id, old.price); end;"
    "with recursive n(i) as (values(0) union all select i + 1 from n where i < 199)"
    "  insert into customers select i, printf('customer %03d', i * 37 % 200), i % 7 from n;";

static const char *const QUERIES[] = {
    "create index orders_by_note on orders(note)",
    "select count(*), round(sum(price), 2), min(note), max(note) from orders",
    "select region, count(*), round(avg(price), 3) from orders"
    "  join customers on customers.id = customer group by region order by region",
    "select name, round(total(price), 2) t from customers"
    "  left join orders on customer = customers.id group by name order by t desc, name limit 3",
    "select count(distinct substr(note, 1, 4)) from orders where note like '%a%1%'",
    "select count(*) from orders a join orders b on a.note = b.note and a.id < b.id",
    "select sum(place * id % 1000) from"
    "  (select id, rank() over (partition by customer order by price) place from orders)",
    "select json_group_array(id), date(2460000 + max(id) % 999) from"
    "  (select id from orders order by price desc, id limit 5)",
    "update orders set price = price * 1.25, note = upper(note) where id % 5 = 0",
    "begin; delete from orders where customer % 4 = 0; rollback",
    "delete from orders where price < (select avg(price) / 4 from orders)",
    "select count(*), round(sum(price), 2), (select count(*) from audit) from orders",
    "pragma integrity_check",
};

static void require(sqlite3 *db, int status, int expected) {
  if (status != expected) {
    printf("error: %s\n", sqlite3_errmsg(db));
    exit(1);
  }
}

static int print_row(void *context, int count, char **values, char **names) {
  (void)context;
  (void)names;
  for (int i = 0; i < count; i++) {
    printf("%s%c", values[i] != NULL ? values[i] : "null", i + 1 < count ? '|' : '\n');
  }
  return 0;
}

static void execute(sqlite3 *db, const char *sql) {
  require(db, sqlite3_exec(db, sql, print_row, NULL, NULL), SQLITE_OK);
}

static void insert_orders(sqlite3 *db, long count) {
  const char *sql = "insert into orders values(null, ?, ?, printf('%x-%d', ?, ?))";
  sqlite3_stmt *insert = NULL;
  uint64_t seed = 1;
  require(db, sqlite3_prepare_v2(db, sql, -1, &insert, NULL), SQLITE_OK);
  execute(db, "begin");
  for (long i = 0; i < count; i++) {
    sqlite3_bind_int64(insert, 1, next_random(&seed) % 200);
    sqlite3_bind_double(insert, 2, (next_random(&seed) % 100000) / 100.0);
    sqlite3_bind_int64(insert, 3, next_random(&seed) % 50000);
    sqlite3_bind_int64(insert, 4, i % 13);
    require(db, sqlite3_step(insert), SQLITE_DONE);
    sqlite3_reset(insert);
  }
  execute(db, "commit");
  sqlite3_finalize(insert);
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  sqlite3 *db = NULL;
  int status = sqlite3_open(":memory:", &db);
  require(db, status, SQLITE_OK);
  execute(db, SCHEMA);
  insert_orders(db, size);
  for (size_t i = 0; i < sizeof QUERIES / sizeof *QUERIES; i++) {
    execute(db, QUERIES[i]);
  }
  return sqlite3_close(db);
}
