create temporary table recent as select * from marts.paid_orders;

insert into marts.revenue (customer, total)
select customer, sum(total) from recent group by 1;
